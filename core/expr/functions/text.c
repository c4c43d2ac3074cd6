/* The functions that give text. One that could give far more than it takes measures its result first. */
#include "core/expr/functions/arguments.h"
#include "core/expr/unicode.h"
#include "core/record/bytes.h"
#include "core/record/limits.h"

typedef FM_VECTOR(fm_str) pieces;

/* Makes `result` a string of that length and returns its bytes to fill, or NULL past the limit. */
static char *start_result(const fm_call *call, size_t length, fm_value *result) {
    if (length > FM_MAX_MESSAGE_SIZE) {
        fm_error_set(call->scope->error, FM_E_LIMIT_EXCEEDED,
                     "%s() would give %zu bytes of text, and %d is the most", call->term->function->name,
                     length, FM_MAX_MESSAGE_SIZE);
        return NULL;
    }
    char *bytes = fm_arena_alloc(call->arena, length);
    *result = fm_string((fm_str){bytes, length});
    return bytes;
}

/* What was made from bytes that are no text may be none either, and is then bytes too. Always true. */
static bool finish_result(const fm_call *call, fm_value *result) {
    if (*call->read_binary) *result = fm_text_or_bytes(call->arena, fm_text(result));
    return true;
}

/* The only argument, for a function that goes by characters. */
static bool argument_characters(const fm_call *call, fm_str *text) {
    if (!fm_argument_text(call, 0, text)) return false;
    if (!*call->read_binary) return true;
    const fm_term *argument = call->term->operands.items[0];
    return fm_fail_at(call->scope->error, FM_E_INVALID_VALUE, fm_term_path_text(argument),
                      "%s() needs text, but the bytes in %.*s are not UTF-8", call->term->function->name,
                      FM_STR_ARG(argument->source));
}

static char *put(char *out, fm_str text) {
    return text.length ? mempcpy(out, text.data, text.length) : out;
}

static bool add_piece(const fm_call *call, size_t position, const fm_value *value, pieces *found) {
    if (value->kind == FM_LIST) {
        for (size_t i = 0; i < value->length; i++)
            if (!add_piece(call, position, &value->items[i], found)) return false;
        return true;
    }
    fm_str text;
    if (!fm_value_as_text(call, position, value, &text)) return false;
    if (text.data) FM_ARENA_PUSH(call->arena, *found, text);
    return true;
}

static bool join_from(const fm_call *call, size_t first, fm_str separator, fm_value *result) {
    pieces found = {0};
    for (size_t i = first; i < call->term->operands.count; i++) {
        fm_values values;
        if (!fm_argument_values(call, i, &values)) return false;
        for (size_t j = 0; j < values.count; j++)
            if (!add_piece(call, i, &values.items[j], &found)) return false;
    }
    size_t length = 0;
    for (size_t i = 0; i < found.count; i++)
        length += (i ? separator.length : 0) + found.items[i].length;
    char *out = start_result(call, length, result);
    if (!out) return false;
    for (size_t i = 0; i < found.count; i++)
        out = put(i ? put(out, separator) : out, found.items[i]);
    return finish_result(call, result);
}

static bool concat(const fm_call *call, fm_value *result) {
    return join_from(call, 0, FM_STR(""), result);
}

static bool join(const fm_call *call, fm_value *result) {
    fm_str separator;
    return fm_argument_text(call, 0, &separator) && join_from(call, 1, separator, result);
}

static bool trim(const fm_call *call, fm_value *result) {
    fm_str text;
    if (!argument_characters(call, &text)) return false;
    if (text.data) *result = fm_string(fm_unicode_trim(text));
    return true;
}

static bool recase(const fm_call *call, bool upper, fm_value *result) {
    fm_str text;
    if (!argument_characters(call, &text)) return false;
    if (!text.data) return true;
    size_t length;
    char *recased = fm_unicode_recase(text, upper, &length), *out = start_result(call, length, result);
    if (out) put(out, (fm_str){recased, length});
    free(recased);
    return out != NULL;
}

static bool to_lower_case(const fm_call *call, fm_value *result) {
    return recase(call, false, result);
}

static bool to_upper_case(const fm_call *call, fm_value *result) {
    return recase(call, true, result);
}

/* Splits `rest` at the first `sought`, leaving what follows it. An empty one is never found. */
static bool cut(fm_str *rest, fm_str sought, fm_str *before) {
    const char *found = sought.length ? memmem(rest->data, rest->length, sought.data, sought.length) : NULL;
    if (!found) return false;
    *before = (fm_str){rest->data, (size_t)(found - rest->data)};
    *rest = (fm_str){found + sought.length, rest->length - before->length - sought.length};
    return true;
}

static bool substring(const fm_call *call, bool wants_before, fm_value *result) {
    fm_str text, sought, before;
    if (!fm_argument_text(call, 0, &text) || !fm_argument_text(call, 1, &sought)) return false;
    if (!text.data) return true;
    *result = fm_string(cut(&text, sought, &before) && wants_before ? before : text);
    return finish_result(call, result);
}

static bool substring_before(const fm_call *call, fm_value *result) {
    return substring(call, true, result);
}

static bool substring_after(const fm_call *call, fm_value *result) {
    return substring(call, false, result);
}

static bool replace(const fm_call *call, fm_value *result) {
    fm_str text, sought, replacement, before;
    if (!fm_argument_text(call, 0, &text) || !fm_argument_text(call, 1, &sought) ||
        !fm_argument_text(call, 2, &replacement))
        return false;
    if (!text.data) return true;
    size_t length = text.length;
    for (fm_str rest = text; cut(&rest, sought, &before);)
        length = length - sought.length + replacement.length;
    char *out = start_result(call, length, result);
    if (!out) return false;
    while (cut(&text, sought, &before))
        out = put(put(out, before), replacement);
    put(out, text);
    return finish_result(call, result);
}

const fm_function fm_text_functions[] = {
    {"concat", concat, .arguments = 1, .takes_more = true},
    {"join", join, .arguments = 2, .takes_more = true},
    {"trim", trim, .arguments = 1},
    {"toLowerCase", to_lower_case, .arguments = 1},
    {"toUpperCase", to_upper_case, .arguments = 1},
    {"substringBefore", substring_before, .arguments = 2},
    {"substringAfter", substring_after, .arguments = 2},
    {"replace", replace, .arguments = 3},
    {0},
};
