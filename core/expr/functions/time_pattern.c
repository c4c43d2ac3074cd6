#include "core/expr/functions/time_pattern.h"

#include <ctype.h>

static const char *const months[] = {"January",  "February", "March",  "April",     "May",
                                     "June",     "July",     "August", "September", "October",
                                     "November", "December", NULL};
static const char *const weekdays[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                       "Friday", "Saturday", "Sunday",    NULL};
static const char *const half_days[] = {"AM", "PM", NULL};

static const struct {
    char letter;
    fm_time_part_kind kind;
    int fewest, most;
    const char *const *names;
} letters[] = {
    {'y', FM_PART_YEAR, 1, 9, NULL},          {'u', FM_PART_YEAR, 1, 9, NULL},
    {'M', FM_PART_MONTH, 1, 2, NULL},         {'M', FM_PART_MONTH, 3, 4, months},
    {'d', FM_PART_DAY, 1, 2, NULL},           {'H', FM_PART_HOUR, 1, 2, NULL},
    {'h', FM_PART_CLOCK_HOUR, 1, 2, NULL},    {'m', FM_PART_MINUTE, 1, 2, NULL},
    {'s', FM_PART_SECOND, 1, 2, NULL},        {'S', FM_PART_FRACTION, 1, 9, NULL},
    {'a', FM_PART_HALF_DAY, 1, 1, half_days}, {'E', FM_PART_WEEKDAY, 1, 4, weekdays},
    {'X', FM_PART_OFFSET, 1, 5, NULL},        {'x', FM_PART_OFFSET, 1, 5, NULL},
    {'Z', FM_PART_OFFSET, 1, 5, NULL},        {'z', FM_PART_ZONE, 1, 3, NULL},
    {'V', FM_PART_ZONE, 2, 2, NULL},
};

static bool take_letters(const char **at, const char *end, fm_time_part *part, fm_error *error) {
    const char *start = *at;
    while (*at < end && **at == *start)
        (*at)++;
    int count = (int)(*at - start);
    bool is_known = false;
    for (size_t i = 0; i < FM_COUNT(letters); i++) {
        if (letters[i].letter != *start) continue;
        is_known = true;
        if (count < letters[i].fewest || count > letters[i].most) continue;
        *part = (fm_time_part){.kind = letters[i].kind,
                               .letter = *start,
                               .count = count,
                               .names = letters[i].names,
                               .is_number = letters[i].kind <= FM_PART_FRACTION && !letters[i].names};
        return true;
    }
    if (is_known)
        return fm_fail(error, FM_E_INVALID_VALUE, "'%.*s' has the wrong number of letters", count, start);
    return fm_fail(error, FM_E_INVALID_VALUE, "'%c' is no pattern letter; %s", *start,
                   *start == 'Y' ? "the year is yyyy"
                   : *start == 'D'
                       ? "the day of the month is dd"
                       : "there are y u M d H h a m s S E X x Z z VV, and text goes in single quotes");
}

/* Everything up to the next pattern letter. Two quotes are one, inside quotes or outside. */
static bool take_text(fm_arena *arena, const char **at, const char *end, fm_time_part *part,
                      fm_error *error) {
    char *text = fm_arena_alloc(arena, (size_t)(end - *at));
    size_t length = 0;
    bool is_quoted = false;
    while (*at < end && (is_quoted || !isalpha((unsigned char)**at))) {
        char byte = *(*at)++;
        if (byte == '\'' && (*at == end || **at != '\'')) {
            is_quoted = !is_quoted;
            continue;
        }
        if (!is_quoted && byte && strchr("[]{}#", byte))
            return fm_fail(error, FM_E_INVALID_VALUE,
                           "a pattern has no optional parts, and '%c' as text goes in single quotes", byte);
        *at += byte == '\'';
        text[length++] = byte;
    }
    *part = (fm_time_part){.kind = FM_PART_TEXT, .text = {text, length}};
    return !is_quoted || fm_fail(error, FM_E_INVALID_VALUE, "a quote in the pattern is not closed");
}

/* In yyyyMMdd, the year leaves four digits to the others. */
static void reserve_digits(fm_time_pattern *pattern) {
    int digits = 0;
    for (size_t i = pattern->parts.count; i--;) {
        fm_time_part *part = &pattern->parts.items[i];
        part->digits_after = digits;
        digits = part->is_number ? digits + part->count : 0;
    }
}

bool fm_time_pattern_compile(fm_arena *arena, fm_str source, bool for_reading, fm_time_pattern *pattern,
                             fm_error *error) {
    *pattern = (fm_time_pattern){.source = source, .unit = FM_MILLIS};
    if (source.length > FM_MAX_TIME_PATTERN)
        return fm_fail(error, FM_E_LIMIT_EXCEEDED, "a pattern may have at most %d bytes",
                       FM_MAX_TIME_PATTERN);
    if (!source.length) return fm_fail(error, FM_E_INVALID_VALUE, "the pattern is empty");
    bool has[FM_PART_TEXT + 1] = {0};
    int numbers[FM_PART_TEXT + 1] = {0};
    for (const char *at = source.data, *end = at + source.length; at < end;) {
        fm_time_part part;
        if (!(isalpha((unsigned char)*at) ? take_letters(&at, end, &part, error)
                                          : take_text(arena, &at, end, &part, error)))
            return false;
        has[part.kind] = true;
        numbers[part.kind] += part.is_number;
        if (part.kind == FM_PART_FRACTION && part.count > (int)pattern->unit)
            pattern->unit = part.count > FM_MICROS ? FM_NANOS : FM_MICROS;
        FM_ARENA_PUSH(arena, pattern->parts, part);
    }
    reserve_digits(pattern);
    if (!for_reading) return true;
    if (numbers[FM_PART_MINUTE] > 1 || numbers[FM_PART_MONTH] > 1 ||
        (has[FM_PART_YEAR] && has[FM_PART_DAY] && has[FM_PART_MINUTE] && !has[FM_PART_MONTH]))
        return fm_fail(error, FM_E_INVALID_VALUE, "'m' is the minute; the month is 'M'");
    if (has[FM_PART_HOUR]) return true;
    if (has[FM_PART_CLOCK_HOUR] && !has[FM_PART_HALF_DAY])
        return fm_fail(error, FM_E_INVALID_VALUE,
                       "'h' counts to 12 and needs 'a' for AM or PM; 'H' counts to 23");
    if (has[FM_PART_MINUTE] && has[FM_PART_DAY] && !has[FM_PART_MONTH] && !has[FM_PART_CLOCK_HOUR])
        return fm_fail(error, FM_E_INVALID_VALUE, "'m' is the minute; the month is 'M'");
    return true;
}
