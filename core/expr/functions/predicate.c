/* The functions that give true or false, and `if`. */
#include "core/expr/evaluate.h"
#include "core/expr/functions/arguments.h"
#include "core/expr/functions/result_type.h"
#include "core/expr/unicode.h"
#include "core/record/bytes.h"

static bool exists(const fm_call *call, fm_value *result) {
    fm_values values;
    if (!fm_argument_values(call, 0, &values)) return false;
    /* A call gives null where a header or a key is not there. */
    const fm_term *argument = call->term->operands.items[0];
    bool selects = argument->kind == FM_TERM_PATH || argument->gives_several;
    *result = fm_bool(selects ? values.count > 0 : values.items[0].kind != FM_NULL);
    return true;
}

static bool test_empty(const fm_call *call, bool trim, fm_value *result) {
    fm_value value;
    if (!fm_argument(call, 0, &value)) return false;
    fm_str text = fm_scalar_bytes(call->arena, &value);
    if (trim && (!fm_is_bytes(&value) || fm_utf8_valid(text))) text = fm_unicode_trim(text);
    *result = fm_bool(fm_is_container(&value) ? !value.length : !text.length);
    return true;
}

static bool is_empty(const fm_call *call, fm_value *result) {
    return test_empty(call, false, result);
}

static bool is_blank(const fm_call *call, fm_value *result) {
    return test_empty(call, true, result);
}

static bool contains(const fm_call *call, fm_value *result) {
    fm_values selected;
    fm_value whole, part;
    if (!fm_argument_values(call, 0, &selected) ||
        !fm_values_single(call->scope, call->term->operands.items[0], &selected, &whole) ||
        !fm_argument(call, 1, &part))
        return false;
    if (whole.kind == FM_LIST) {
        fm_values items = {.items = whole.items, .count = whole.length, .index = selected.index};
        *result = fm_bool(
            fm_evaluate_related(call->run, &items, FM_EQUAL, &(fm_values){.items = &part, .count = 1}));
        return true;
    }
    fm_str text = fm_scalar_bytes(call->arena, &whole), sought = fm_scalar_bytes(call->arena, &part);
    *result = fm_bool(text.data && sought.data && memmem(text.data, text.length, sought.data, sought.length));
    return true;
}

static bool test_end(const fm_call *call, bool at_start, fm_value *result) {
    fm_value whole, part;
    if (!fm_argument(call, 0, &whole) || !fm_argument(call, 1, &part)) return false;
    fm_str text = fm_scalar_bytes(call->arena, &whole), sought = fm_scalar_bytes(call->arena, &part);
    *result = fm_bool(
        text.data && sought.data && text.length >= sought.length &&
        memcmp(text.data + (at_start ? 0 : text.length - sought.length), sought.data, sought.length) == 0);
    return true;
}

static bool starts_with(const fm_call *call, fm_value *result) {
    return test_end(call, true, result);
}

static bool ends_with(const fm_call *call, fm_value *result) {
    return test_end(call, false, result);
}

static bool test_pattern(const fm_call *call, fm_value *result) {
    fm_value subject;
    *result = fm_bool(false);
    return fm_argument(call, 0, &subject) &&
           fm_evaluate_match(call->run, call->term, call->current,
                             &(fm_values){.items = &subject, .count = 1}, call->term->function->pattern,
                             &result->boolean);
}

static bool choose(const fm_call *call, fm_value *result) {
    fm_value condition;
    if (!fm_argument(call, 0, &condition)) return false;
    size_t taken = condition.kind == FM_BOOL && condition.boolean ? 1 : 2, other = taken == 1 ? 2 : 1;
    if (!fm_argument(call, taken, result)) return false;
    if (result->kind == FM_NUMBER && call->term->operands.items[taken]->kind == FM_TERM_LITERAL)
        fm_literal_take_type(call->arena, fm_argument_path_type(call, other), result);
    return true;
}

const fm_function fm_predicate_functions[] = {
    {"if", choose, .arguments = 3, .parameters = "condition, a, b",
     .help = "`a` if the condition is true, otherwise `b`. Only the one that is taken is evaluated.",
     .example = {"if(/qty > 5, 'many', 'few')", "{\"qty\":3}", "\"few\""}},
    {"exists", exists, .expects_missing = true, .arguments = 1, .parameters = "path",
     .help = "Whether the path selects anything, even null. Of a function, whether it gives other than null.",
     .example = {"exists(/note)", "{\"note\":null}", "true"}},
    {"isEmpty", is_empty, .expects_missing = true, .arguments = 1, .parameters = "value",
     .help = "Whether it is missing, null, or an empty text, list or map.",
     .example = {"isEmpty(/tags)", "{\"tags\":[]}", "true"}},
    {"isBlank", is_blank, .expects_missing = true, .arguments = 1, .parameters = "value",
     .help = "Whether it is empty, or text of nothing but white space.",
     .example = {"isBlank(/note)", "{\"note\":\" \"}", "true"}},
    {"contains", contains, .arguments = 2, .parameters = "whole, part",
     .help = "Whether the text holds the part, or the list has an item equal to it.",
     .example = {"contains(/tags, 'new')", "{\"tags\":[\"new\",\"sale\"]}", "true"}},
    {"startsWith", starts_with, .arguments = 2, .parameters = "text, start",
     .help = "Whether the text starts so.",
     .example = {"startsWith(/sku, 'A-')", "{\"sku\":\"A-17\"}", "true"}},
    {"endsWith", ends_with, .arguments = 2, .parameters = "text, end", .help = "Whether the text ends so.",
     .example = {"endsWith(/file, '.csv')", "{\"file\":\"a.json\"}", "false"}},
    {"matchesRegex", test_pattern, .arguments = 2, .pattern = FM_REGEX_WHOLE, .parameters = "text, pattern",
     .help = "Whether the whole text matches the regular expression.",
     .example = {"matchesRegex(/sku, '[0-9]+')", "{\"sku\":\"A-17\"}", "false"}},
    {"containsRegex", test_pattern, .arguments = 2, .pattern = FM_REGEX_ANYWHERE,
     .parameters = "text, pattern", .help = "Whether any part of the text matches the regular expression.",
     .example = {"containsRegex(/sku, '[0-9]+')", "{\"sku\":\"A-17\"}", "true"}},
    {0},
};
