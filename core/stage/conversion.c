#include "core/stage/conversion.h"

#include <strings.h>

#include "core/codec/json.h"
#include "core/record/iso_time.h"
#include "core/record/number.h"
#include "core/record/type.h"

enum { DAY_MILLIS = 86400000, SHOWN_BYTES = 64 };

const char *const fm_cast_type_names[] = {"string", "boolean", "short", "integer", "long",     "float",
                                          "double", "decimal", "date",  "time",    "datetime", NULL};

static bool store(fm_value *target, fm_value value, const fm_type *type) {
    *target = value;
    target->type = type;
    return true;
}

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

static fm_str trimmed(const fm_value *string) {
    const char *start = string->text, *end = start + string->length;
    while (start < end && is_blank(*start))
        start++;
    while (start < end && is_blank(end[-1]))
        end--;
    return (fm_str){start, (size_t)(end - start)};
}

/* People also write +5, 007 and .5, which JSON does not allow. */
static fm_str respelled(fm_arena *arena, fm_str text) {
    const char *at = text.data, *end = at + text.length;
    bool negative = at < end && *at == '-';
    if (negative || (at < end && *at == '+')) at++;
    if (at == end || (!is_digit(*at) && *at != '.')) return text;
    while (end - at > 1 && *at == '0' && is_digit(at[1]))
        at++;
    char *start = fm_arena_alloc(arena, text.length + 1), *out = start;
    if (negative) *out++ = '-';
    if (*at == '.') *out++ = '0';
    memcpy(out, at, (size_t)(end - at));
    return (fm_str){start, (size_t)(out - start + (end - at))};
}

/* The value as a JSON number, or absent. */
static fm_str as_number(fm_arena *arena, const fm_value *value) {
    if (value->kind == FM_BOOL) return value->boolean ? FM_STR("1") : FM_STR("0");
    if (value->kind == FM_NUMBER) return fm_text(value);
    fm_str text = trimmed(value);
    if (fm_number_valid(text)) return text;
    text = respelled(arena, text);
    return fm_number_valid(text) ? text : (fm_str){0};
}

static bool to_string(fm_arena *arena, fm_value *value) {
    fm_str text = value->kind == FM_BOOL ? fm_json_text(arena, value) : fm_text(value);
    return store(value, fm_string(text), fm_type_primitive(FM_TYPE_STRING));
}

static bool is_word(const fm_value *value, fm_str word) {
    if (value->kind != FM_STRING) return false;
    fm_str text = trimmed(value);
    return text.length == word.length && strncasecmp(text.data, word.data, word.length) == 0;
}

static bool as_integer(fm_arena *arena, const fm_value *value, int64_t lowest, int64_t highest,
                       int64_t *integer) {
    fm_str number = as_number(arena, value);
    return number.data && fm_number_to_int64(number, integer) && *integer >= lowest && *integer <= highest;
}

static bool to_boolean(fm_arena *arena, fm_value *value) {
    int64_t bit = is_word(value, FM_STR("true"));
    return (bit || is_word(value, FM_STR("false")) || as_integer(arena, value, 0, 1, &bit)) &&
           store(value, fm_bool(bit), fm_type_primitive(FM_TYPE_BOOLEAN));
}

static bool to_integer(fm_arena *arena, fm_value *value, int64_t highest, fm_base_type base) {
    int64_t integer;
    return as_integer(arena, value, -highest - 1, highest, &integer) &&
           store(value, fm_integer(arena, integer), fm_type_primitive(base));
}

/* Avro's NaN and infinities are held as text. */
static bool is_not_finite(const fm_value *value) {
    return value->kind == FM_STRING && value->type &&
           (value->type->base == FM_TYPE_FLOAT || value->type->base == FM_TYPE_DOUBLE);
}

static bool to_floating(fm_arena *arena, fm_value *value, fm_base_type base) {
    const fm_type *type = fm_type_primitive(base);
    if (is_not_finite(value)) return store(value, *value, type);
    fm_str number = as_number(arena, value);
    float narrow;
    double wide;
    if (!number.data) return false;
    if (base == FM_TYPE_FLOAT)
        return fm_number_to_float(number, &narrow) && store(value, fm_number_from_float(arena, narrow), type);
    return fm_number_to_double(number, &wide) && store(value, fm_number_from_double(arena, wide), type);
}

static bool to_decimal(fm_arena *arena, fm_value *value) {
    if (value->type && value->type->logical == FM_LOGICAL_DECIMAL) return true;
    fm_str number = as_number(arena, value);
    fm_value digits;
    return number.data && fm_number_without_exponent(arena, number, &digits) &&
           store(value, digits, fm_type_logical(FM_LOGICAL_BIG_DECIMAL));
}

/* A time since the epoch or midnight. */
typedef struct {
    int64_t count;
    fm_time_unit unit;
    bool local;
} moment;

/* The coarsest of Avro's units that has so many digits, or the finest one allowed. */
static fm_time_unit unit_for(size_t digits, fm_time_unit finest) {
    fm_time_unit unit = digits <= FM_MILLIS ? FM_MILLIS : digits <= FM_MICROS ? FM_MICROS : FM_NANOS;
    return FM_MIN(unit, finest);
}

static size_t fraction_digits(fm_str text) {
    size_t at = 0, digits = 0;
    while (at < text.length && text.data[at] != '.' && text.data[at] != ',')
        at++;
    while (++at < text.length && is_digit(text.data[at]))
        digits++;
    return digits;
}

static bool read_count(fm_arena *arena, fm_conversion to, fm_str number, fm_time_unit finest, moment *read) {
    fm_value plain;
    if (!fm_number_without_exponent(arena, number, &plain)) return false;
    fm_str scaled = fm_text(&plain);
    read->unit = unit_for((size_t)to.count_digits + fraction_digits(scaled), finest);
    int shift = (int)read->unit - to.count_digits;
    if (shift) scaled = fm_arena_printf(arena, "%.*se%d", FM_STR_ARG(scaled), shift);
    return fm_number_to_int64(scaled, &read->count);
}

static bool read_iso(fm_conversion to, fm_str text, fm_time_unit finest, moment *read) {
    read->unit = unit_for(FM_MAX(fraction_digits(text), (size_t)to.count_digits), finest);
    if (to.type == FM_CAST_TIME) return fm_time_parse(text, read->unit, &read->count);
    if (fm_datetime_parse(text, read->unit, &read->count, &read->local)) return true;
    int64_t days;
    *read = (moment){.unit = FM_MILLIS, .local = true};
    return fm_date_parse(text, &days) && !__builtin_mul_overflow(days, DAY_MILLIS, &read->count);
}

static bool read_moment(fm_arena *arena, fm_conversion to, const fm_value *value, fm_time_unit finest,
                        moment *read) {
    *read = (moment){0};
    if (value->kind == FM_BOOL) return false;
    fm_str number = as_number(arena, value);
    if (number.data) return to.reads_counts && read_count(arena, to, number, finest, read);
    return read_iso(to, trimmed(value), finest, read);
}

static bool to_date(fm_arena *arena, fm_conversion to, fm_value *value) {
    moment read;
    if (!read_moment(arena, to, value, FM_MILLIS, &read) || read.count % DAY_MILLIS) return false;
    int64_t days = read.count / DAY_MILLIS;
    return days >= INT32_MIN && days <= INT32_MAX &&
           store(value, fm_string(fm_date_format(arena, days)), fm_type_logical(FM_LOGICAL_DATE));
}

static bool to_time(fm_arena *arena, fm_conversion to, fm_value *value) {
    moment read;
    fm_str text;
    return read_moment(arena, to, value, FM_MICROS, &read) &&
           fm_time_format(arena, read.count, read.unit, &text) &&
           store(value, fm_string(text),
                 fm_type_logical(read.unit == FM_MILLIS ? FM_LOGICAL_TIME_MILLIS : FM_LOGICAL_TIME_MICROS));
}

static bool to_datetime(fm_arena *arena, fm_conversion to, fm_value *value) {
    static const fm_logical_type types[][2] = {
        [FM_MILLIS] = {FM_LOGICAL_TIMESTAMP_MILLIS, FM_LOGICAL_LOCAL_TIMESTAMP_MILLIS},
        [FM_MICROS] = {FM_LOGICAL_TIMESTAMP_MICROS, FM_LOGICAL_LOCAL_TIMESTAMP_MICROS},
        [FM_NANOS] = {FM_LOGICAL_TIMESTAMP_NANOS, FM_LOGICAL_LOCAL_TIMESTAMP_NANOS},
    };
    moment read;
    return read_moment(arena, to, value, FM_NANOS, &read) &&
           store(value, fm_string(fm_datetime_format(arena, read.count, read.unit, read.local)),
                 fm_type_logical(types[read.unit][read.local]));
}

bool fm_convert(fm_arena *arena, fm_conversion to, fm_value *value) {
    /* A null's old type would put the type that was cast away into a derived schema. */
    if (value->kind == FM_NULL) return store(value, fm_null(), NULL);
    if (fm_is_container(value)) return false;
    switch (to.type) {
    case FM_CAST_STRING: return to_string(arena, value);
    case FM_CAST_BOOLEAN: return to_boolean(arena, value);
    case FM_CAST_SHORT: return to_integer(arena, value, INT16_MAX, FM_TYPE_INT);
    case FM_CAST_INTEGER: return to_integer(arena, value, INT32_MAX, FM_TYPE_INT);
    case FM_CAST_LONG: return to_integer(arena, value, INT64_MAX, FM_TYPE_LONG);
    case FM_CAST_FLOAT: return to_floating(arena, value, FM_TYPE_FLOAT);
    case FM_CAST_DOUBLE: return to_floating(arena, value, FM_TYPE_DOUBLE);
    case FM_CAST_DECIMAL: return to_decimal(arena, value);
    case FM_CAST_DATE: return to_date(arena, to, value);
    case FM_CAST_TIME: return to_time(arena, to, value);
    case FM_CAST_DATETIME: break;
    }
    return to_datetime(arena, to, value);
}

const char *fm_conversion_refusal(fm_arena *arena, fm_conversion to, const fm_value *value) {
    fm_str whole = fm_is_container(value) ? fm_str_of(fm_kind_phrase(value)) : fm_json_text(arena, value);
    fm_str shown = fm_utf8_prefix(whole, SHOWN_BYTES);
    bool lacks_unit = to.type >= FM_CAST_DATE && !to.reads_counts && value->kind != FM_BOOL &&
                      !fm_is_container(value) && as_number(arena, value).data;
    return fm_arena_printf(arena, "%.*s%s does not fit the type %s%s", FM_STR_ARG(shown),
                           shown.length < whole.length ? "..." : "", fm_cast_type_names[to.type],
                           lacks_unit ? " (a count needs cast's epoch_unit)" : "")
        .data;
}
