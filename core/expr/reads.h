/* What an expression's result depends on. */
#pragma once

#include "core/expr/expression.h"

/* Whether it depends on nothing but some fields of the record, which `*names` then lists. It errs towards
 * false. The list lives in the arena. */
bool fm_expression_fields(const fm_expression *expression, fm_arena *arena, const fm_str **names,
                          size_t *count);
