#include "core/expr/functions/time_reader.h"

#include "core/record/iso_time.h"

#include <ctype.h>
#include <strings.h>

enum { MAX_DIGITS = 9 };

typedef struct {
    const char *at, *end;
    int64_t values[FM_PART_OFFSET + 1];
    unsigned seen; /* A bit for each value. */
    fm_str zone_name;
    bool may_be_abbreviation;
} reader;

static bool has(const reader *in, fm_time_part_kind kind) {
    return in->seen >> kind & 1;
}

/* What the text says twice must agree. */
static bool store(reader *in, fm_time_part_kind kind, int64_t value) {
    if (has(in, kind)) return in->values[kind] == value;
    in->seen |= 1U << kind;
    in->values[kind] = value;
    return true;
}

static bool take(reader *in, char wanted) {
    if (in->at == in->end || *in->at != wanted) return false;
    in->at++;
    return true;
}

static bool take_text(reader *in, fm_str text) {
    for (size_t i = 0; i < text.length; i++)
        if (!take(in, text.data[i])) return false;
    return true;
}

static int digits_ahead(const reader *in, int most) {
    int count = 0;
    while (count < most && count < in->end - in->at && in->at[count] >= '0' && in->at[count] <= '9')
        count++;
    return count;
}

static bool take_digits(reader *in, int count, int64_t *number) {
    if (in->end - in->at < count) return false;
    for (*number = 0; count; count--) {
        unsigned digit = (unsigned)(*in->at++ - '0');
        if (digit > 9) return false;
        *number = 10 * *number + digit;
    }
    return true;
}

static bool take_number(reader *in, const fm_time_part *part) {
    int width = part->count;
    bool is_negative = false;
    if (!fm_time_part_has_fixed_width(part)) {
        is_negative = part->letter == 'u' && take(in, '-');
        bool has_plus = !is_negative && part->count >= 4 && take(in, '+');
        width = digits_ahead(in, MAX_DIGITS + part->digits_after) - part->digits_after;
        /* A year that is longer than yyyy has a sign. */
        if (width < part->count || (part->count >= 4 && !is_negative && has_plus != (width > part->count)))
            return false;
    }
    int64_t number;
    if (!take_digits(in, width, &number)) return false;
    if (part->kind == FM_PART_YEAR && part->count == 2) number += 2000;
    if (part->letter == 'y' && !number) return false;
    for (; part->kind == FM_PART_FRACTION && width < FM_NANOS; width++)
        number *= 10;
    return store(in, part->kind, is_negative ? -number : number);
}

static bool take_name(reader *in, const fm_time_part *part) {
    for (int value = 1; part->names[value - 1]; value++) {
        fm_str name = fm_time_part_name(part, value);
        if ((size_t)(in->end - in->at) < name.length || strncasecmp(in->at, name.data, name.length) != 0)
            continue;
        in->at += name.length;
        return store(in, part->kind, value);
    }
    return false;
}

/* The minutes or seconds of an offset. Takes nothing unless they are there. */
static bool take_sixtieths(reader *in, bool has_colon, int64_t *number) {
    const char *start = in->at;
    if ((!has_colon || take(in, ':')) && take_digits(in, 2, number) && *number < 60) return true;
    in->at = start;
    *number = 0;
    return false;
}

static bool take_offset(reader *in, const fm_time_part *part) {
    if (fm_offset_zero_is_z(part) && take(in, 'Z')) return store(in, FM_PART_OFFSET, 0);
    if (fm_offset_follows_gmt(part) && !take_text(in, FM_STR("GMT"))) return false;
    bool is_negative = take(in, '-');
    if (!is_negative && !take(in, '+')) return fm_offset_follows_gmt(part) && store(in, FM_PART_OFFSET, 0);
    int form = fm_offset_form(part);
    bool has_colon = form == 3 || form == 5;
    int64_t hours, minutes, seconds = 0;
    if (!take_digits(in, 2, &hours) || (!take_sixtieths(in, has_colon, &minutes) && form > 1)) return false;
    if (form >= 4) take_sixtieths(in, has_colon, &seconds);
    seconds += 3600 * hours + 60 * minutes;
    return seconds <= FM_MAX_OFFSET_SECONDS && store(in, FM_PART_OFFSET, is_negative ? -seconds : seconds);
}

static bool take_zone(reader *in, const fm_time_part *part) {
    const char *start = in->at;
    for (; in->at < in->end; in->at++) {
        bool is_inside_offset = *in->at == ':' && in->at > start && isdigit((unsigned char)in->at[-1]) &&
                                in->end - in->at > 1 && isdigit((unsigned char)in->at[1]);
        if (!isalnum((unsigned char)*in->at) && !is_inside_offset && !(*in->at && strchr("/_+-", *in->at)))
            break;
    }
    in->zone_name = (fm_str){start, (size_t)(in->at - start)};
    in->may_be_abbreviation = part->letter == 'z';
    return in->at > start;
}

static bool take_part(reader *in, const fm_time_part *part) {
    if (part->is_number) return take_number(in, part);
    if (part->kind == FM_PART_TEXT) return take_text(in, part->text);
    if (part->names) return take_name(in, part);
    return part->kind == FM_PART_OFFSET ? take_offset(in, part) : take_zone(in, part);
}

static bool resolve_local_time(reader *in, int64_t *seconds) {
    const int64_t *values = in->values;
    if (has(in, FM_PART_CLOCK_HOUR) && !has(in, FM_PART_HOUR))
        store(in, FM_PART_HOUR, values[FM_PART_CLOCK_HOUR] % 12 + (values[FM_PART_HALF_DAY] == 2 ? 12 : 0));
    int64_t hour = values[FM_PART_HOUR], days;
    if (hour > 23 || values[FM_PART_MINUTE] > 59 || values[FM_PART_SECOND] > 59 ||
        !store(in, FM_PART_CLOCK_HOUR, (hour + 11) % 12 + 1) || !store(in, FM_PART_HALF_DAY, hour / 12 + 1) ||
        !fm_date_count((fm_date){values[FM_PART_YEAR], values[FM_PART_MONTH], values[FM_PART_DAY]}, &days))
        return false;
    *seconds = 86400 * days + 3600 * hour + 60 * values[FM_PART_MINUTE] + values[FM_PART_SECOND];
    return !has(in, FM_PART_WEEKDAY) || !has(in, FM_PART_YEAR) || !has(in, FM_PART_DAY) ||
           values[FM_PART_WEEKDAY] == fm_weekday(days);
}

static bool resolve_zone(const reader *in, const fm_zone *given, int64_t local_seconds, fm_zone *zone) {
    *zone = in->zone_name.data ? (fm_zone){0} : *given;
    if (in->zone_name.data &&
        !(in->may_be_abbreviation &&
          fm_zone_abbreviation_offset(given, in->zone_name, local_seconds, &zone->offset)) &&
        !fm_zone_named(in->zone_name, zone))
        return false;
    if (has(in, FM_PART_OFFSET)) *zone = (fm_zone){.offset = (int)in->values[FM_PART_OFFSET]};
    return true;
}

bool fm_time_read(const fm_time_pattern *pattern, fm_str text, const fm_zone *zone, fm_instant *instant) {
    reader in = {.at = text.data,
                 .end = text.data + text.length,
                 .values = {[FM_PART_YEAR] = 1970, [FM_PART_MONTH] = 1, [FM_PART_DAY] = 1}};
    for (size_t i = 0; i < pattern->parts.count; i++)
        if (!take_part(&in, &pattern->parts.items[i])) return false;
    int64_t local_seconds;
    fm_zone own;
    if (in.at != in.end || !resolve_local_time(&in, &local_seconds) ||
        !resolve_zone(&in, zone, local_seconds, &own))
        return false;
    /* The old offset gives the earlier of a repeated time, and moves a skipped one forward. */
    __int128 seconds = fm_zone_instants_of(&own, local_seconds).by_old_offset;
    *instant = (fm_instant){.nanos = seconds * FM_SECOND_NANOS + in.values[FM_PART_FRACTION],
                            .digits = (int)pattern->unit,
                            .kind = FM_DATETIME};
    return true;
}
