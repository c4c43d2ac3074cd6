/* The grammar of paths and expressions, each of which can hold the other. */
#pragma once

#include "core/base/error.h"
#include "core/expr/syntax.h"

typedef struct {
    bool allows_group_size, allows_bare_path;
} fm_parse_options;

/* The results live as long as the arena. NULL, with a message that gives the position, if the text is wrong.
 */
const fm_path *fm_parse_path(fm_arena *arena, fm_str text, fm_error *error);
const fm_expression *fm_parse_expression(fm_arena *arena, fm_str text, fm_parse_options options,
                                         fm_error *error);
