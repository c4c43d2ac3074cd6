/* The functions that give text. One that could give far more than it takes measures its result first. */
#include "core/expr/functions/text.h"

#include "core/expr/functions/result_type.h"
#include "core/expr/unicode.h"
#include "core/record/bytes.h"
#include "core/record/limits.h"
#include "core/record/number.h"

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

static bool check_characters(const fm_call *call, size_t position) {
    if (!*call->read_binary) return true;
    const fm_term *argument = call->term->operands.items[position];
    return fm_fail_at(call->scope->error, FM_E_INVALID_VALUE, fm_term_path_text(argument),
                      "%s() needs text, but the bytes in %.*s are not UTF-8", call->term->function->name,
                      FM_STR_ARG(argument->source));
}

bool fm_argument_characters(const fm_call *call, size_t position, fm_str *text) {
    return fm_argument_text(call, position, text) && check_characters(call, position);
}

bool fm_subject_characters(const fm_call *call, fm_str *text, fm_value *result) {
    return fm_subject_text(call, text, result) && check_characters(call, 0);
}

bool fm_result_fits(const fm_call *call, size_t bytes) {
    size_t most = fm_scope_max_bytes(call->scope);
    return bytes <= most || fm_argument_fail(call, 0, FM_E_LIMIT_EXCEEDED,
                                             "would give more than limits.message_size, %zu bytes,", most);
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
    if (!fm_subject_characters(call, &text, result)) return false;
    if (text.data) *result = fm_string(fm_unicode_trim(text));
    return true;
}

static bool recase(const fm_call *call, bool upper, fm_value *result) {
    fm_str text;
    if (!fm_subject_characters(call, &text, result)) return false;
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

static bool around_first(const fm_call *call, bool wants_before, fm_value *result) {
    fm_str text, sought, before;
    if (!fm_subject_text(call, &text, result) || !fm_argument_text(call, 1, &sought)) return false;
    if (!text.data) return true;
    *result = fm_string(cut(&text, sought, &before) && wants_before ? before : text);
    return finish_result(call, result);
}

static bool substring_before(const fm_call *call, fm_value *result) {
    return around_first(call, true, result);
}

static bool substring_after(const fm_call *call, fm_value *result) {
    return around_first(call, false, result);
}

static bool replace(const fm_call *call, fm_value *result) {
    fm_str text, sought, replacement, before;
    if (!fm_subject_text(call, &text, result) || !fm_argument_text(call, 1, &sought) ||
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

static char *reversed(fm_arena *arena, fm_str text) {
    char *bytes = fm_arena_alloc(arena, text.length);
    for (size_t i = 0; i < text.length; i++)
        bytes[i] = text.data[text.length - 1 - i];
    return bytes;
}

/* libc has no memmem from the end, and trying each position in turn can take quadratic time. */
static const char *find_last(fm_arena *arena, fm_str text, fm_str sought) {
    if (!sought.length || sought.length > text.length) return NULL;
    if (sought.length == 1) return memrchr(text.data, sought.data[0], text.length);
    fm_arena_mark mark = fm_arena_save(arena);
    const char *backwards = reversed(arena, text);
    const char *found = memmem(backwards, text.length, reversed(arena, sought), sought.length);
    if (found) found = text.data + text.length - (found - backwards) - sought.length;
    fm_arena_rewind(arena, mark);
    return found;
}

static bool around_last(const fm_call *call, bool wants_before, fm_value *result) {
    fm_str text, sought;
    if (!fm_subject_text(call, &text, result) || !fm_argument_text(call, 1, &sought)) return false;
    if (!text.data) return true;
    const char *found = find_last(call->arena, text, sought);
    if (found) {
        size_t before = (size_t)(found - text.data);
        text = wants_before ? (fm_str){text.data, before}
                            : (fm_str){found + sought.length, text.length - before - sought.length};
    }
    *result = fm_string(text);
    return finish_result(call, result);
}

static bool substring_before_last(const fm_call *call, fm_value *result) {
    return around_last(call, true, result);
}

static bool substring_after_last(const fm_call *call, fm_value *result) {
    return around_last(call, false, result);
}

static bool check_whole_literal(fm_preparation *preparation, size_t position) {
    const fm_value *literal = fm_literal_argument(preparation, position);
    int64_t number;
    return !literal ||
           (literal->kind != FM_BOOL && fm_number_valid(fm_text(literal)) &&
            fm_number_to_int64(fm_text(literal), &number)) ||
           fm_fail(preparation->error, FM_E_INVALID_VALUE, "expected a whole number of at most 64 bits");
}

static bool prepare_substring(fm_preparation *preparation) {
    return check_whole_literal(preparation, 1) && check_whole_literal(preparation, 2);
}

static bool substring(const fm_call *call, fm_value *result) {
    fm_str text;
    int64_t start, end;
    bool no_start, no_end;
    if (!fm_subject_characters(call, &text, result) || !fm_argument_integer(call, 1, &start, &no_start) ||
        !fm_argument_integer(call, 2, &end, &no_end))
        return false;
    if (!text.data || no_start || no_end) return true;
    if (start < 0 || end < 0) {
        int64_t past_end = (int64_t)fm_unicode_length(text) + 1;
        if (start < 0) start += past_end;
        if (end < 0) end += past_end;
    }
    if (start < 0 || end <= start) start = end = 0; /* As in NiFi, a start before the text gives nothing. */
    size_t skipped = fm_unicode_prefix(text, (size_t)start).length;
    fm_str rest = {text.data + skipped, text.length - skipped};
    *result = fm_string(fm_unicode_prefix(rest, (size_t)(end - start)));
    return true;
}

static bool prepare_pad(fm_preparation *preparation) {
    return check_whole_literal(preparation, 1);
}

/* Repeats `padding` over `length` bytes, doubling what is there. */
static char *fill(char *out, fm_str padding, size_t length) {
    size_t filled = FM_MIN(padding.length, length);
    memcpy(out, padding.data, filled);
    for (; filled < length; filled *= 2)
        memcpy(out + filled, out, FM_MIN(filled, length - filled));
    return out + length;
}

static bool pad(const fm_call *call, bool at_start, fm_value *result) {
    fm_str text, padding = FM_STR("");
    int64_t wanted;
    bool no_length;
    if (!fm_subject_characters(call, &text, result) || !fm_argument_integer(call, 1, &wanted, &no_length) ||
        (fm_has_argument(call, 2) && !fm_argument_characters(call, 2, &padding)))
        return false;
    if (!text.data || no_length || !padding.data) return true;
    int64_t present = (int64_t)fm_unicode_length(text);
    if (wanted <= present) {
        *result = fm_string(text);
        return true;
    }
    if (!fm_result_fits(call, (size_t)wanted)) return false; /* So that the bytes cannot overflow. */
    if (!padding.length) padding = FM_STR("_");
    size_t lacking = (size_t)(wanted - present), each = fm_unicode_length(padding);
    size_t bytes = lacking / each * padding.length + fm_unicode_prefix(padding, lacking % each).length;
    if (!fm_result_fits(call, text.length + bytes)) return false;
    char *out = start_result(call, text.length + bytes, result);
    if (!out) return false;
    if (at_start)
        put(fill(out, padding, bytes), text);
    else
        fill(put(out, text), padding, bytes);
    return true;
}

static bool pad_left(const fm_call *call, fm_value *result) {
    return pad(call, true, result);
}

static bool pad_right(const fm_call *call, fm_value *result) {
    return pad(call, false, result);
}

static bool prepare_split(fm_preparation *preparation) {
    const fm_value *separator = fm_literal_argument(preparation, 1);
    return !separator || separator->kind != FM_STRING || separator->length ||
           fm_fail(preparation->error, FM_E_INVALID_VALUE, "the separator is empty");
}

static const fm_type list_of_text = {.base = FM_TYPE_ARRAY,
                                     .element = &(const fm_type){.base = FM_TYPE_STRING}};

static bool split(const fm_call *call, fm_value *result) {
    fm_str text, separator, part;
    fm_value whole;
    if (!fm_argument(call, 0, &whole) || !fm_value_as_text(call, 0, &whole, &text) ||
        !fm_argument_text(call, 1, &separator))
        return false;
    fm_pass_null(&whole, &list_of_text, result);
    if (!text.data || !separator.data) return true;
    if (!separator.length) return fm_argument_fail(call, 1, FM_E_INVALID_VALUE, "found an empty separator");
    size_t count = 1;
    for (fm_str rest = text; cut(&rest, separator, &part);)
        count++;
    /* As in JSON, each part also takes two quotes and a comma. */
    if (!fm_result_fits(call, text.length - (count - 1) * separator.length + 3 * count)) return false;
    bool is_plain = whole.kind == FM_STRING && whole.plain && !fm_is_bytes(&whole);
    fm_value *items = FM_ARENA_ARRAY(call->arena, fm_value, count);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 == count || !cut(&text, separator, &part)) part = text;
        fm_value_set(&items[i], (fm_value){.kind = FM_STRING, .plain = is_plain}, part.length, part.data);
        finish_result(call, &items[i]);
    }
    *result = fm_list(items, count);
    return true;
}

const fm_function fm_text_functions[] = {
    {"concat", concat, .arguments = 1, .takes_more = true, .parameters = "value, ...",
     .help = "The values as one text. A list gives its items, and nulls are left out.",
     .example = {"concat(/name, '-', /n)", "{\"name\":\"box\",\"n\":7}", "\"box-7\""}},
    {"join", join, .arguments = 2, .takes_more = true, .parameters = "separator, value, ...",
     .help = "The values as one text, with the separator between them. A list gives its items, and nulls are "
             "left out.",
     .example = {"join(', ', /tags)", "{\"tags\":[\"new\",\"sale\"]}", "\"new, sale\""}},
    {"split", split, .arguments = 2, .prepare = prepare_split, .parameters = "text, separator",
     .help = "A list of the parts between separators, empty ones too. The separator is plain text, not a "
             "pattern.",
     .example = {"split(/tags, ',')", "{\"tags\":\"a,,b\"}", "[\"a\",\"\",\"b\"]"}},
    {"trim", trim, .arguments = 1, .parameters = "text",
     .help = "The text without the white space at both ends.",
     .example = {"trim(/name)", "{\"name\":\" Ada \"}", "\"Ada\""}},
    {"toLowerCase", to_lower_case, .arguments = 1, .parameters = "text",
     .help = "The text in lower case, the same in every locale.",
     .example = {"toLowerCase(/name)", "{\"name\":\"Ada Berg\"}", "\"ada berg\""}},
    {"toUpperCase", to_upper_case, .arguments = 1, .parameters = "text",
     .help = "The text in upper case, the same in every locale.",
     .example = {"toUpperCase(/name)", "{\"name\":\"Ada Berg\"}", "\"ADA BERG\""}},
    {"substring", substring, .arguments = 3, .prepare = prepare_substring, .parameters = "text, start, end",
     .help = "The characters from start up to, but without, end. The first is at 0, and -1 is the position "
             "after the last.",
     .example = {"substring(/name, 4, -1)", "{\"name\":\"Ada Berg\"}", "\"Berg\""}},
    {"substringBefore", substring_before, .arguments = 2, .parameters = "text, separator",
     .help = "What precedes the first separator, or the whole text if there is none.",
     .example = {"substringBefore(/file, '.')", "{\"file\":\"logs.tar.gz\"}", "\"logs\""}},
    {"substringAfter", substring_after, .arguments = 2, .parameters = "text, separator",
     .help = "What follows the first separator, or the whole text if there is none.",
     .example = {"substringAfter(/file, '.')", "{\"file\":\"logs.tar.gz\"}", "\"tar.gz\""}},
    {"substringBeforeLast", substring_before_last, .arguments = 2, .parameters = "text, separator",
     .help = "What precedes the last separator, or the whole text if there is none.",
     .example = {"substringBeforeLast(/file, '.')", "{\"file\":\"logs.tar.gz\"}", "\"logs.tar\""}},
    {"substringAfterLast", substring_after_last, .arguments = 2, .parameters = "text, separator",
     .help = "What follows the last separator, or the whole text if there is none.",
     .example = {"substringAfterLast(/file, '.')", "{\"file\":\"logs.tar.gz\"}", "\"gz\""}},
    {"replace", replace, .arguments = 3, .parameters = "text, sought, replacement",
     .help = "The text with every occurrence of a plain text replaced.",
     .example = {"replace(/file, '.', '_')", "{\"file\":\"logs.tar.gz\"}", "\"logs_tar_gz\""}},
    {"padLeft", pad_left, .arguments = 2, .optional_arguments = 1, .prepare = prepare_pad,
     .parameters = "text, length[, padding]",
     .help = "The text, filled at its start to that many characters. The default padding is an underscore.",
     .example = {"padLeft(/n, 3, '0')", "{\"n\":7}", "\"007\""}},
    {"padRight", pad_right, .arguments = 2, .optional_arguments = 1, .prepare = prepare_pad,
     .parameters = "text, length[, padding]",
     .help = "The text, filled at its end to that many characters. The default padding is an underscore.",
     .example = {"padRight(/name, 10)", "{\"name\":\"Ada Berg\"}", "\"Ada Berg__\""}},
    {0},
};
