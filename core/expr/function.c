/* Finding a function, and reading its arguments. */
#include <strings.h>

#include "core/expr/evaluate.h"
#include "core/record/bytes.h"

static const fm_function *const tables[] = {fm_value_functions, fm_text_functions, fm_message_functions};

const fm_function *fm_function_named(fm_str name) {
    for (size_t i = 0; i < FM_COUNT(tables); i++)
        for (const fm_function *function = tables[i]; function->name; function++)
            if (strlen(function->name) == name.length &&
                strncasecmp(function->name, name.data, name.length) == 0)
                return function;
    return NULL;
}

const char *fm_function_names(fm_arena *arena) {
    const char *names = "";
    for (size_t i = 0; i < FM_COUNT(tables); i++)
        for (const fm_function *function = tables[i]; function->name; function++)
            names = fm_arena_printf(arena, "%s%s%s", names, *names ? ", " : "", function->name).data;
    return names;
}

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
    return fm_fail_at(call->run->scope->error, FM_E_WRONG_TYPE, fm_term_path_text(argument),
                      "%s() needs text, but found %s in %.*s", call->term->function->name,
                      fm_kind_phrase(value), FM_STR_ARG(argument->source));
}

bool fm_argument_text(const fm_call *call, size_t position, fm_str *text) {
    fm_value value;
    return fm_argument(call, position, &value) && fm_value_as_text(call, position, &value, text);
}
