/* Makes a schema with references stand alone, with every default and attribute that its texts have. */
#pragma once

#include "core/record/type.h"

/* Appends the JSON that `type` was parsed from, with each referenced type's own at its first use. */
void fm_avro_inline_references(const fm_type *type, const fm_value *json, fm_buffer *out);
