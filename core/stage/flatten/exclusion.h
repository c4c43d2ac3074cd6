/* The values that `exclude_keys` leaves alone. An exclusion is a tree of marks with a note on each of them;
 * NULL stands for a value that holds none. */
#pragma once

#include "core/config/option.h"
#include "core/expr/marks.h"

/* A null that stands for an Avro record gives a map of that record's fields, each a null of its type.
 * Any other value gives itself. */
const fm_value *fm_spell_out_absent(fm_arena *arena, const fm_value *value);

bool fm_exclusion_find(fm_paths paths, const fm_scope *scope, const fm_value *source, const fm_mark **found);
/* A value that holds excluded ones: with only those, or without them. */
fm_value fm_exclusion_only(fm_arena *arena, const fm_value *value, const fm_mark *exclusion);
fm_value fm_exclusion_without(fm_arena *arena, const fm_value *value, const fm_mark *exclusion);
