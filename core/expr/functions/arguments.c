#include "core/expr/functions/arguments.h"

#include "core/expr/evaluate.h"
#include "core/expr/functions/result_type.h"
#include "core/record/bytes.h"
#include "core/record/number.h"

#include <stdarg.h>
#include <stdio.h>

bool fm_argument_values(const fm_call *call, size_t position, fm_values *values) {
    return fm_evaluate(call->run, call->term->operands.items[position], call->current, values);
}

bool fm_argument(const fm_call *call, size_t position, fm_value *value) {
    return fm_evaluate_single(call->run, call->term->operands.items[position], call->current, value);
}

bool fm_value_as_text(const fm_call *call, size_t position, const fm_value *value, fm_str *text) {
    *text = fm_scalar_bytes(call->arena, value);
    if (fm_is_bytes(value) && !fm_utf8_valid(*text)) *call->read_binary = true;
    if (!fm_is_container(value)) return true;
    const fm_term *argument = call->term->operands.items[position];
    return fm_fail_at(call->scope->error, FM_E_WRONG_TYPE, fm_term_path_text(argument),
                      "%s() needs text, but found %s in %.*s", call->term->function->name,
                      fm_kind_phrase(value), FM_STR_ARG(argument->source));
}

bool fm_argument_text(const fm_call *call, size_t position, fm_str *text) {
    fm_value value;
    return fm_argument(call, position, &value) && fm_value_as_text(call, position, &value, text);
}

bool fm_subject_text(const fm_call *call, fm_str *text, fm_value *result) {
    fm_value value;
    if (!fm_argument(call, 0, &value)) return false;
    fm_pass_null(&value, fm_type_primitive(FM_TYPE_STRING), result);
    return fm_value_as_text(call, 0, &value, text);
}

bool fm_argument_integer(const fm_call *call, size_t position, int64_t *number, bool *is_null) {
    fm_value value;
    if (!fm_argument(call, position, &value)) return false;
    *is_null = value.kind == FM_NULL;
    if (*is_null) return true;
    if (value.kind != FM_NUMBER && !(value.kind == FM_STRING && fm_number_valid(fm_text(&value))))
        return fm_argument_fail(call, position, FM_E_WRONG_TYPE, "needs a whole number, but found %s",
                                fm_kind_phrase(&value));
    return fm_number_to_int64(fm_text(&value), number) ||
           fm_argument_fail(call, position, FM_E_INVALID_VALUE, "needs a whole number of at most 64 bits");
}

bool fm_argument_fail(const fm_call *call, size_t position, fm_code code, const char *reason_format, ...) {
    char reason[sizeof call->scope->error->message];
    va_list arguments;
    va_start(arguments, reason_format);
    vsnprintf(reason, sizeof reason, reason_format, arguments);
    va_end(arguments);
    const fm_term *argument = call->term->operands.items[position];
    return fm_fail_at(call->scope->error, code, fm_term_path_text(argument), "%s() %s in %.*s",
                      call->term->function->name, reason, FM_STR_ARG(argument->source));
}

bool fm_argument_fail_non_finite(const fm_call *call, size_t position, const fm_value *value) {
    return fm_argument_fail(call, position, FM_E_INVALID_VALUE, "needs a finite number, but found %.*s",
                            FM_STR_ARG(fm_text(value)));
}

const fm_value *fm_literal_argument(fm_preparation *preparation, size_t position) {
    if (position >= preparation->term->operands.count) return NULL;
    const fm_term *argument = preparation->term->operands.items[position];
    preparation->wrong_argument = position;
    return argument->kind == FM_TERM_LITERAL && argument->literal.kind != FM_NULL ? &argument->literal : NULL;
}
