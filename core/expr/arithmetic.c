#include "core/expr/arithmetic.h"

#include "core/expr/number_type.h"
#include "core/expr/scanner.h"

enum { QUOTED_BYTES = 120 };

static fm_str quoted(const fm_term *term) {
    return fm_utf8_prefix(fm_quotable(term->source), QUOTED_BYTES);
}

bool fm_arithmetic_fail_too_long(const fm_scope *scope, const fm_term *term) {
    const char *path = "";
    for (size_t i = 0; i < term->operands.count && !*path; i++)
        path = fm_term_path_text(term->operands.items[i]);
    return fm_fail_at(scope->error, FM_E_LIMIT_EXCEEDED, path, "%.*s needs a number of more than %d digits",
                      FM_STR_ARG(quoted(term)), FM_NUMBER_MAX_DIGITS);
}

bool fm_arithmetic_apply(const fm_scope *scope, const fm_term *term, const fm_term *divisor,
                         const fm_value *left, fm_operator operation, const fm_value *right,
                         fm_value *result) {
    fm_value number = fm_null();
    if (left->kind != FM_NULL && right->kind != FM_NULL) {
        if (fm_operator_divides(operation) && fm_number_compare(fm_text(right), FM_STR("0")) == 0)
            return fm_fail_at(scope->error, FM_E_INVALID_VALUE, fm_term_path_text(divisor),
                              "%.*s divides by zero", FM_STR_ARG(quoted(term)));
        if (!fm_calculate(scope->arena, fm_text(left), operation, fm_text(right), &number))
            return fm_arithmetic_fail_too_long(scope, term);
    }
    if (left->type || right->type || operation == FM_DIVIDE)
        fm_number_type_apply(
            fm_number_type_after(fm_number_type_of(left), operation, fm_number_type_of(right)), &number);
    *result = number;
    return true;
}

bool fm_arithmetic_refuse_operand(const fm_scope *scope, const fm_term *chain, size_t position,
                                  const fm_value *value) {
    const fm_term *operand = chain->operands.items[position];
    char symbol = chain->operators.items[position ? position - 1 : 0];
    if (fm_is_non_finite(value))
        return fm_fail_at(scope->error, FM_E_INVALID_VALUE, fm_term_path_text(operand),
                          "'%c' needs a finite number, but found %.*s in %.*s", symbol,
                          FM_STR_ARG(fm_text(value)), FM_STR_ARG(quoted(operand)));
    return fm_fail_at(
        scope->error, FM_E_WRONG_TYPE, fm_term_path_text(operand),
        "'%c' needs a number, but found %s in %.*s%s", symbol, fm_kind_phrase(value),
        FM_STR_ARG(quoted(operand)),
        value->kind == FM_STRING ? "; toNumber() reads text as a number, and concat() joins texts" : "");
}
