/* What takes the place of a match, in Java's syntax: $1, ${name}, and a backslash before a plain $ or \. */
#pragma once

#include "core/base/arena.h"
#include "core/expr/regex.h"

typedef struct {
    fm_str text; /* Absent for a group. */
    size_t group;
} fm_replacement_part;

typedef FM_VECTOR(fm_replacement_part) fm_replacement;

/* Borrows `text`. Fails with invalid_value. With a NULL `regex`, only checks the syntax. */
bool fm_replacement_parse(fm_arena *arena, fm_str text, const fm_regex *regex, fm_replacement *replacement,
                          fm_error *error);
