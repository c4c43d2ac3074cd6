/* The operators + - * / %, and the functions that do the same. */
#pragma once

#include "core/expr/scope.h"
#include "core/expr/syntax.h"
#include "core/record/calculation.h"

/* Of two numbers or nulls. `term` is the chain or the call, and `divisor` its operand on the right. */
bool fm_arithmetic_apply(const fm_scope *scope, const fm_term *term, const fm_term *divisor,
                         const fm_value *left, fm_operator operation, const fm_value *right,
                         fm_value *result);
/* For a result of `term` that has too many digits. Always false. */
bool fm_arithmetic_fail_too_long(const fm_scope *scope, const fm_term *term);
/* For an operand that is no number. Always false. */
bool fm_arithmetic_refuse_operand(const fm_scope *scope, const fm_term *chain, size_t position,
                                  const fm_value *value);
