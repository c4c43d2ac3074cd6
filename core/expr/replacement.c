#include "core/expr/replacement.h"

#include <ctype.h>

enum { QUOTED_BYTES = 40 };

static bool find_group(const fm_regex *regex, fm_str name, size_t *group) {
    int64_t number;
    if (fm_str_to_int64(name, &number)) {
        *group = (size_t)number;
        return *group <= fm_regex_group_count(regex);
    }
    *group = fm_regex_group_named(regex, name);
    return *group != 0;
}

/* The name or number after a $, which `at` then passes. Empty if there is none. */
static fm_str take_reference(const char **at, const char *end, const fm_regex *regex) {
    const char *start = *at;
    if (start < end && *start == '{') {
        const char *close = memchr(start, '}', (size_t)(end - start));
        if (!close) return FM_STR("");
        *at = close + 1;
        return (fm_str){start + 1, (size_t)(close - start - 1)};
    }
    /* Where there are fewer than ten groups, $10 is the first group and a zero. */
    for (size_t number = 0; *at < end && isdigit((unsigned char)**at); ++*at) {
        number = number * 10 + (size_t)(**at - '0');
        if (*at > start && (!regex || number > fm_regex_group_count(regex))) break;
    }
    return (fm_str){start, (size_t)(*at - start)};
}

bool fm_replacement_parse(fm_arena *arena, fm_str text, const fm_regex *regex, fm_replacement *replacement,
                          fm_error *error) {
    for (const char *at = text.data, *end = at + text.length; at < end;) {
        fm_replacement_part part = {0};
        if (*at == '$') {
            at++;
            fm_str name = take_reference(&at, end, regex);
            if (!name.length)
                return fm_fail(error, FM_E_INVALID_VALUE,
                               "a $ starts a group such as $1 or ${name}; write \\$ for a plain $");
            if (regex && !find_group(regex, name, &part.group))
                return fm_fail(error, FM_E_INVALID_VALUE, "the pattern has no group '%.*s'",
                               FM_STR_ARG(fm_utf8_prefix(name, QUOTED_BYTES)));
        } else {
            if (*at == '\\' && ++at == end)
                return fm_fail(error, FM_E_INVALID_VALUE, "nothing follows the last backslash");
            const char *start = at++;
            while (at < end && *at != '$' && *at != '\\')
                at++;
            part.text = (fm_str){start, (size_t)(at - start)};
        }
        FM_ARENA_PUSH(arena, *replacement, part);
    }
    return true;
}
