/* Types for results that have none of their own, so that a derived schema is the same whatever comes first.
 */
#pragma once

#include "core/expr/functions/function.h"
#include "core/record/type.h"

/* For a result that is still null: if `subject` is a null with a type, the result has `type`. A null from
 * JSON says nothing, so it adds no field to a schema. */
static inline void fm_pass_null(const fm_value *subject, const fm_type *type, fm_value *result) {
    if (subject->kind == FM_NULL && subject->type && subject->type->base != FM_TYPE_NULL) result->type = type;
}

/* Gives a literal number the type of the value that it stands in for, if that type holds it. */
void fm_literal_take_type(fm_arena *arena, const fm_type *type, fm_value *literal);
/* The type of what an argument that is a path selects, or would select in a list that had items. NULL if it
 * is unknown. Evaluates no condition, so it cannot fail. */
const fm_type *fm_argument_path_type(const fm_call *call, size_t position);
