#include "core/codec/avro/logical.h"

#include <ctype.h>

#include "core/base/base64.h"
#include "core/codec/avro/decimal.h"
#include "core/codec/avro/wire.h"
#include "core/record/number.h"

static const char uuid_layout[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx", hex_digits[] = "0123456789abcdef";

static const fm_time_unit units[FM_LOGICAL_COUNT] = {
    [FM_LOGICAL_TIME_MILLIS] = FM_MILLIS,
    [FM_LOGICAL_TIME_MICROS] = FM_MICROS,
    [FM_LOGICAL_TIMESTAMP_MILLIS] = FM_MILLIS,
    [FM_LOGICAL_TIMESTAMP_MICROS] = FM_MICROS,
    [FM_LOGICAL_TIMESTAMP_NANOS] = FM_NANOS,
    [FM_LOGICAL_LOCAL_TIMESTAMP_MILLIS] = FM_MILLIS,
    [FM_LOGICAL_LOCAL_TIMESTAMP_MICROS] = FM_MICROS,
    [FM_LOGICAL_LOCAL_TIMESTAMP_NANOS] = FM_NANOS,
};

bool fm_avro_is_time_of_day(fm_logical_type logical) {
    return logical == FM_LOGICAL_TIME_MILLIS || logical == FM_LOGICAL_TIME_MICROS;
}

static bool is_local(fm_logical_type logical) {
    return logical >= FM_LOGICAL_LOCAL_TIMESTAMP_MILLIS;
}

bool fm_avro_differ_in_unit_only(fm_logical_type a, fm_logical_type b) {
    return units[a] && units[b] && fm_avro_is_time_of_day(a) == fm_avro_is_time_of_day(b) &&
           is_local(a) == is_local(b);
}

fm_logical_type fm_avro_in_unit(fm_logical_type logical, fm_time_unit unit) {
    for (fm_logical_type other = FM_LOGICAL_NONE; other < FM_LOGICAL_COUNT; other++)
        if (units[other] == unit && fm_avro_differ_in_unit_only(other, logical)) return other;
    return logical;
}

bool fm_avro_time_read(fm_arena *arena, fm_logical_type logical, int64_t count, fm_str *text) {
    if (fm_avro_is_time_of_day(logical)) return fm_time_format(arena, count, units[logical], text);
    *text = logical == FM_LOGICAL_DATE ? fm_date_format(arena, count)
                                       : fm_datetime_format(arena, count, units[logical], is_local(logical));
    return true;
}

bool fm_avro_count_fits(fm_logical_type logical, int64_t count) {
    return !fm_avro_is_time_of_day(logical) || fm_time_is_within_day(count, units[logical]);
}

bool fm_avro_time_write(fm_logical_type logical, fm_str text, int64_t *count) {
    if (logical == FM_LOGICAL_DATE) return fm_date_parse(text, count);
    if (fm_avro_is_time_of_day(logical)) return fm_time_parse(text, units[logical], count);
    bool local;
    return fm_datetime_parse(text, units[logical], count, &local) && local == is_local(logical);
}

fm_str fm_uuid_format(fm_arena *arena, const char bytes[FM_UUID_BYTES]) {
    char *text = fm_arena_enlarge(arena, uuid_layout, sizeof uuid_layout, sizeof uuid_layout);
    for (size_t i = 0, half = 0; text[i]; i++) {
        if (text[i] == '-') continue;
        text[i] = hex_digits[(unsigned char)bytes[half / 2] >> (half % 2 ? 0 : 4) & 15];
        half++;
    }
    return (fm_str){text, sizeof uuid_layout - 1};
}

bool fm_uuid_parse(fm_str text, char bytes[FM_UUID_BYTES]) {
    if (text.length != sizeof uuid_layout - 1) return false;
    unsigned byte = 0;
    for (size_t i = 0, half = 0; i < text.length; i++) {
        int digit = (unsigned char)text.data[i];
        if (uuid_layout[i] == '-' ? digit != '-' : !isxdigit(digit)) return false;
        if (digit == '-') continue;
        byte = byte << 4 | (unsigned)(digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
        bytes[half++ / 2] = (char)byte;
    }
    return true;
}

typedef struct {
    uint32_t months, days, millis;
} duration;

static fm_str format_duration(fm_arena *arena, fm_str bytes) {
    duration d;
    memcpy(&d, bytes.data, sizeof d);
    return fm_arena_printf(arena, "P%uM%uDT%u.%03uS", d.months, d.days, d.millis / 1000, d.millis % 1000);
}

/* Takes the digits before `mark`, and the mark. */
static bool take_part(fm_str *rest, fm_str mark, int64_t *number) {
    const char *found = memmem(rest->data, rest->length, mark.data, mark.length);
    if (!found) return false;
    fm_str digits = {rest->data, (size_t)(found - rest->data)};
    *rest = (fm_str){found + mark.length, rest->length - digits.length - mark.length};
    return fm_str_to_int64(digits, number) && *digits.data != '-' && *number <= UINT32_MAX;
}

static bool parse_duration(fm_str text, char *bytes) {
    if (!fm_str_starts_with(text, FM_STR("P"))) return false;
    fm_str rest = {text.data + 1, text.length - 1};
    int64_t months, days, seconds, millis;
    if (!take_part(&rest, FM_STR("M"), &months) || !take_part(&rest, FM_STR("DT"), &days) ||
        !take_part(&rest, FM_STR("."), &seconds) || rest.length != strlen("000S") ||
        !take_part(&rest, FM_STR("S"), &millis) || rest.length)
        return false;
    millis += 1000 * seconds;
    memcpy(bytes, &(duration){(uint32_t)months, (uint32_t)days, (uint32_t)millis}, sizeof(duration));
    return millis <= UINT32_MAX;
}

/* A big-decimal's bytes hold the unscaled bytes and then the scale. */
static bool unwrap_big_decimal(fm_str *bytes, int32_t *scale) {
    const char *at = bytes->data, *end = at + bytes->length;
    int64_t length, number;
    if (!fm_avro_take_long(&at, end, &length) || length < 0 || length > end - at) return false;
    *bytes = (fm_str){at, (size_t)length};
    at += length;
    if (!fm_avro_take_long(&at, end, &number) || at != end) return false;
    *scale = (int32_t)number;
    return *scale == number;
}

static bool write_big_decimal(fm_arena *arena, fm_str number, fm_str *bytes) {
    int32_t scale;
    fm_str unscaled;
    if (!fm_decimal_scale(number, &scale) || !fm_decimal_write(arena, number, scale, SIZE_MAX, &unscaled))
        return false;
    char *start = fm_arena_alloc(arena, FM_AVRO_LONG_BYTES + unscaled.length + FM_AVRO_LONG_BYTES);
    char *end = mempcpy(fm_avro_put_long(start, (int64_t)unscaled.length), unscaled.data, unscaled.length);
    *bytes = (fm_str){start, (size_t)(fm_avro_put_long(end, scale) - start)};
    return true;
}

bool fm_avro_bytes_read(fm_arena *arena, const fm_type *type, fm_str bytes, fm_value *value,
                        fm_error *error) {
    int32_t scale = type->scale;
    switch (type->logical) {
    case FM_LOGICAL_BIG_DECIMAL:
    case FM_LOGICAL_DECIMAL:
        if (type->logical == FM_LOGICAL_BIG_DECIMAL && !unwrap_big_decimal(&bytes, &scale))
            return fm_fail(error, FM_E_INVALID_AVRO, "a big-decimal is malformed");
        return fm_decimal_read(arena, bytes, scale, value) ||
               fm_fail(error, FM_E_LIMIT_EXCEEDED, "a decimal has more than %d digits", FM_NUMBER_MAX_DIGITS);
    case FM_LOGICAL_UUID: *value = fm_string(fm_uuid_format(arena, bytes.data)); break;
    case FM_LOGICAL_DURATION: *value = fm_string(format_duration(arena, bytes)); break;
    default: *value = fm_string(fm_base64_encode(arena, bytes));
    }
    value->plain = true;
    return true;
}

static bool extend_sign(fm_arena *arena, size_t size, fm_str *bytes) {
    if (bytes->length > size) return false;
    char *wide = memset(fm_arena_alloc(arena, size), (signed char)bytes->data[0] < 0 ? 0xFF : 0, size);
    memcpy(wide + size - bytes->length, bytes->data, bytes->length);
    *bytes = (fm_str){wide, size};
    return true;
}

bool fm_avro_bytes_write(fm_arena *arena, const fm_type *type, size_t precision, const fm_value *value,
                         fm_str *bytes) {
    bool fixed = type->base == FM_TYPE_FIXED;
    if (type->logical == FM_LOGICAL_BIG_DECIMAL)
        return value->kind == FM_NUMBER && write_big_decimal(arena, fm_text(value), bytes);
    if (type->logical == FM_LOGICAL_DECIMAL)
        return value->kind == FM_NUMBER &&
               fm_decimal_write(arena, fm_text(value), type->scale, precision, bytes) &&
               (!fixed || extend_sign(arena, type->count, bytes));
    if (value->kind != FM_STRING) return false;
    if (!type->logical)
        return fm_base64_decode(arena, fm_text(value), bytes) && (!fixed || bytes->length == type->count);
    char *space = fm_arena_alloc(arena, type->count);
    *bytes = (fm_str){space, type->count};
    return (type->logical == FM_LOGICAL_UUID ? fm_uuid_parse : parse_duration)(fm_text(value), space);
}
