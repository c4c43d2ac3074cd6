#include "core/expr/functions/arguments.h"

#include "core/expr/evaluate.h"
#include "core/record/bytes.h"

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
