/* When two values are the same. */
#pragma once

#include "core/record/value.h"

/* Numbers compare by exact value and maps in any order; types are ignored. `scratch` is left as it was. */
bool fm_value_equal(fm_arena *scratch, const fm_value *a, const fm_value *b);
/* Appends JSON text that is the same for exactly the values that are equal. Stored merge state is
 * keyed by it, so it may never change. */
void fm_value_canonical(fm_arena *scratch, const fm_value *value, fm_buffer *out);
