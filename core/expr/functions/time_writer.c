#include "core/expr/functions/time_writer.h"

#include "core/record/iso_time.h"

static char *put_text(char *out, fm_str text) {
    memcpy(out, text.data, text.length);
    return out + text.length;
}

static int digit_count(int64_t number) {
    int count = 1;
    for (; number >= 10; number /= 10)
        count++;
    return count;
}

static char *put_padded(char *out, int64_t number, int width) {
    width = FM_MAX(width, digit_count(number));
    for (int i = width; i--; number /= 10)
        out[i] = (char)('0' + number % 10);
    return out + width;
}

static char *put_year(char *out, const fm_time_part *part, int64_t year) {
    if (part->letter == 'y' && year < 1) year = 1 - year; /* The year of the era: 0 is 1 BC. */
    if (part->count == 2) return put_padded(out, llabs(year) % 100, 2);
    if (year < 0) *out++ = '-';
    if (part->count >= 4 && digit_count(year) > part->count) *out++ = '+';
    return put_padded(out, llabs(year), part->count);
}

/* As `form` times x. */
static char *put_offset_digits(char *out, int offset, int form) {
    int hours = abs(offset) / 3600, minutes = abs(offset) / 60 % 60,
        seconds = form >= 4 ? abs(offset) % 60 : 0;
    bool has_colon = form == 3 || form == 5;
    *out++ = offset < 0 && (hours || minutes || seconds) ? '-' : '+';
    out = put_padded(out, hours, 2);
    if (form == 1 && !minutes) return out;
    if (has_colon) *out++ = ':';
    out = put_padded(out, minutes, 2);
    if (!seconds) return out;
    if (has_colon) *out++ = ':';
    return put_padded(out, seconds, 2);
}

static char *put_fixed_zone(char *out, fm_str prefix, int offset) {
    out = put_text(out, prefix.length || offset ? prefix : FM_STR("Z"));
    return offset ? put_offset_digits(out, offset, 5) : out;
}

static char *put_offset(char *out, const fm_time_part *part, int offset) {
    int form = fm_offset_form(part);
    if (fm_offset_follows_gmt(part)) return put_fixed_zone(out, FM_STR("GMT"), offset);
    if (fm_offset_zero_is_z(part) && abs(offset) < (form >= 4 ? 1 : 60)) return put_text(out, FM_STR("Z"));
    return put_offset_digits(out, offset, form);
}

static char *put_zone(char *out, const fm_time_part *part, const fm_zone *zone, int64_t epoch_seconds) {
    if (!zone->rules) return put_fixed_zone(out, zone->name.data ? zone->name : FM_STR("UTC"), zone->offset);
    if (part->letter == 'V') return put_text(out, zone->name);
    fm_str abbreviation = fm_str_of(fm_tzdata_offset(zone->rules, epoch_seconds).abbreviation);
    return put_text(out, fm_utf8_prefix(abbreviation, FM_MAX_ZONE_NAME));
}

static char *put_part(char *out, const fm_time_part *part, int64_t value) {
    if (part->names) return put_text(out, fm_time_part_name(part, value));
    if (part->kind == FM_PART_YEAR) return put_year(out, part, value);
    if (part->kind == FM_PART_OFFSET) return put_offset(out, part, (int)value);
    for (int digits = FM_NANOS; part->kind == FM_PART_FRACTION && digits > part->count; digits--)
        value /= 10;
    return put_padded(out, value, part->count);
}

fm_str fm_time_write(fm_arena *arena, const fm_time_pattern *pattern, int64_t epoch_seconds, int64_t nanos,
                     const fm_zone *zone) {
    int offset = fm_zone_offset_at(zone, epoch_seconds);
    int64_t local = epoch_seconds + offset, days = local / 86400 - (local % 86400 < 0);
    int64_t seconds = local - 86400 * days, hour = seconds / 3600;
    fm_date date = fm_date_of(days);
    const int64_t values[] = {[FM_PART_YEAR] = date.year,
                              [FM_PART_MONTH] = date.month,
                              [FM_PART_DAY] = date.day,
                              [FM_PART_HOUR] = hour,
                              [FM_PART_CLOCK_HOUR] = (hour + 11) % 12 + 1,
                              [FM_PART_MINUTE] = seconds / 60 % 60,
                              [FM_PART_SECOND] = seconds % 60,
                              [FM_PART_FRACTION] = nanos,
                              [FM_PART_HALF_DAY] = hour / 12 + 1,
                              [FM_PART_WEEKDAY] = fm_weekday(days),
                              [FM_PART_OFFSET] = offset};
    /* No letter writes more than the name of a zone. */
    char text[FM_MAX_TIME_PATTERN * FM_MAX_ZONE_NAME], *out = text;
    for (size_t i = 0; i < pattern->parts.count; i++) {
        const fm_time_part *part = &pattern->parts.items[i];
        out = part->kind == FM_PART_TEXT   ? put_text(out, part->text)
              : part->kind == FM_PART_ZONE ? put_zone(out, part, zone, epoch_seconds)
                                           : put_part(out, part, values[part->kind]);
    }
    return fm_arena_copy(arena, (fm_str){text, (size_t)(out - text)});
}
