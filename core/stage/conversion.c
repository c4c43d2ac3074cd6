#include "core/stage/conversion.h"

#include <math.h>
#include <strings.h>

#include "core/codec/json/json.h"
#include "core/record/comparison.h"
#include "core/record/iso_time.h"
#include "core/record/number.h"

enum { SHOWN_BYTES = 64 };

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

static bool to_boolean(fm_arena *arena, fm_value *value) {
    int64_t bit = is_word(value, FM_STR("true"));
    if (!bit && !is_word(value, FM_STR("false"))) {
        fm_str number = as_number(arena, value);
        if (!number.data || !fm_number_to_int64(number, &bit) || bit < 0 || bit > 1) return false;
    }
    return store(value, fm_bool(bit), fm_type_primitive(FM_TYPE_BOOLEAN));
}

static bool is_iso_text(const fm_value *value, fm_instant *instant) {
    return value->kind == FM_STRING && fm_instant_parse(trimmed(value), instant);
}

static bool as_integer(fm_arena *arena, fm_conversion to, const fm_value *value, int64_t *integer) {
    fm_str number = as_number(arena, value);
    fm_instant instant;
    fm_value whole;
    if (!number.data)
        return to.epoch_nanos && is_iso_text(value, &instant) &&
               fm_instant_count(&instant, to.epoch_nanos, to.rounding, integer);
    return fm_number_to_int64(number, integer) || (fm_number_rescale(arena, number, 0, to.rounding, &whole) &&
                                                   fm_number_to_int64(fm_text(&whole), integer));
}

static bool to_integer(fm_arena *arena, fm_conversion to, fm_value *value, int64_t highest,
                       fm_base_type base) {
    int64_t integer;
    return as_integer(arena, to, value, &integer) && integer >= -highest - 1 && integer <= highest &&
           store(value, fm_integer(arena, integer), fm_type_primitive(base));
}

static fm_value spell_floating(fm_arena *arena, double number, bool is_float) {
    return is_float ? fm_number_from_float(arena, (float)number) : fm_number_from_double(arena, number);
}

static bool round_floating(fm_arena *arena, fm_str number, fm_rounding rounding, bool is_float,
                           double *result) {
    if (rounding == FM_ROUND_NEVER) return false;
    *result = is_float ? fm_number_nearest_float(number) : fm_number_nearest_double(number);
    if (!isfinite(*result)) return false;
    fm_value nearest = spell_floating(arena, *result, is_float);
    int order = fm_number_compare(fm_text(&nearest), number);
    if (rounding == FM_ROUND_DOWN && (*result > 0 ? order > 0 : order < 0))
        *result = is_float ? nextafterf((float)*result, 0) : nextafter(*result, 0);
    return true;
}

static bool to_floating(fm_arena *arena, fm_conversion to, fm_value *value) {
    bool is_float = to.type == FM_CAST_FLOAT;
    const fm_type *type = fm_type_primitive(is_float ? FM_TYPE_FLOAT : FM_TYPE_DOUBLE);
    if (fm_is_not_finite(value)) return store(value, *value, type);
    fm_str number = as_number(arena, value);
    if (!number.data) return false;
    float narrow = 0;
    double wide = 0;
    bool fits = is_float ? fm_number_to_float(number, &narrow) : fm_number_to_double(number, &wide);
    if (is_float) wide = narrow;
    return (fits || round_floating(arena, number, to.rounding, is_float, &wide)) &&
           store(value, spell_floating(arena, wide, is_float), type);
}

static bool to_decimal(fm_arena *arena, fm_conversion to, fm_value *value) {
    if (!to.decimal && value->type && value->type->logical == FM_LOGICAL_DECIMAL) return true;
    fm_str number = as_number(arena, value);
    fm_value digits;
    if (!number.data) return false;
    if (!to.decimal)
        return fm_number_without_exponent(arena, number, &digits) &&
               store(value, digits, fm_type_logical(FM_LOGICAL_BIG_DECIMAL));
    return fm_number_rescale(arena, number, to.decimal->scale, to.rounding, &digits) &&
           fm_number_whole_digits_fit(fm_text(&digits), to.decimal->precision - to.decimal->scale) &&
           store(value, digits, to.decimal);
}

/* As the kind that is wanted. With an epoch_unit, text such as 20240305 is a count and no date. */
static bool as_instant(fm_arena *arena, fm_conversion to, const fm_value *value, fm_instant *instant) {
    fm_str count = to.epoch_nanos && value->kind != FM_BOOL ? as_number(arena, value) : (fm_str){0};
    if (count.data) {
        if (!fm_instant_from_count(arena, count, to.epoch_nanos, instant)) return false;
    } else {
        if (!is_iso_text(value, instant) || (instant->kind == FM_TIME_OF_DAY) != (to.type == FM_CAST_TIME))
            return false;
        if (to.epoch_nanos && instant->kind != FM_DATE)
            instant->digits = FM_MAX(instant->digits, fm_unit_digits(to.epoch_nanos));
    }
    if (to.type != FM_CAST_DATETIME)
        instant->kind = to.type == FM_CAST_DATE ? FM_DATE : FM_TIME_OF_DAY;
    else if (instant->kind == FM_DATE)
        instant->kind = FM_LOCAL_DATETIME;
    return true;
}

static bool to_instant(fm_arena *arena, fm_conversion to, fm_value *value) {
    fm_instant instant;
    if (!as_instant(arena, to, value, &instant)) return false;
    if (to.digits || to.type == FM_CAST_DATE)
        return fm_instant_value(arena, &instant, to.digits, to.rounding, value);
    /* The fewest digits that hold those written. Nanoseconds reach only from 1677 to 2262, and a distant
     * value may well do without them. */
    int digits = instant.digits <= FM_MILLIS ? FM_MILLIS : FM_MICROS;
    bool tries_nanos = instant.digits > FM_MICROS && to.type == FM_CAST_DATETIME;
    return ((tries_nanos && fm_instant_value(arena, &instant, FM_NANOS, to.rounding, value)) ||
            fm_instant_value(arena, &instant, digits, to.rounding, value)) &&
           store(value, *value, fm_type_unit_open(value->type->logical));
}

bool fm_convert(fm_arena *arena, fm_conversion to, fm_value *value) {
    /* A null's old type would put the type that was cast away into a derived schema. */
    if (value->kind == FM_NULL) return store(value, fm_null(), NULL);
    if (fm_is_container(value)) return false;
    switch (to.type) {
    case FM_CAST_STRING: return to_string(arena, value);
    case FM_CAST_BOOLEAN: return to_boolean(arena, value);
    case FM_CAST_SHORT: return to_integer(arena, to, value, INT16_MAX, FM_TYPE_INT);
    case FM_CAST_INTEGER: return to_integer(arena, to, value, INT32_MAX, FM_TYPE_INT);
    case FM_CAST_LONG: return to_integer(arena, to, value, INT64_MAX, FM_TYPE_LONG);
    case FM_CAST_FLOAT:
    case FM_CAST_DOUBLE: return to_floating(arena, to, value);
    case FM_CAST_DECIMAL: return to_decimal(arena, to, value);
    case FM_CAST_DATE:
    case FM_CAST_TIME:
    case FM_CAST_DATETIME: break;
    }
    return to_instant(arena, to, value);
}

static const char *cause_for_instant(fm_arena *arena, fm_conversion to, const fm_value *value) {
    static const char *const forms[] = {
        "it must be a real date in ISO 8601, such as 2024-03-05",
        "it must be a time of day in ISO 8601, such as 10:15:00",
        "it must be a real date and time in ISO 8601, such as 2024-03-05T10:15:00Z"};
    fm_instant instant;
    if (as_instant(arena, to, value, &instant)) return "it is out of range";
    if (!as_number(arena, value).data) return forms[to.type - FM_CAST_DATE];
    return to.epoch_nanos ? "it is out of range"
                          : "a count needs cast's epoch_unit, and other text must be ISO 8601";
}

static const char *cause_for_number(fm_arena *arena, fm_conversion to, const fm_value *value) {
    fm_instant instant;
    if (as_number(arena, value).data) return "it is out of range";
    if (is_word(value, FM_STR("nan")) || is_word(value, FM_STR("infinity")) ||
        is_word(value, FM_STR("-infinity")))
        return "NaN and the infinities are no numbers; only those read from Avro fit a float or double";
    if (to.type > FM_CAST_LONG || !is_iso_text(value, &instant)) return "it is no number";
    return to.epoch_nanos ? "it is out of range" : "a date or time becomes a count with cast's epoch_unit";
}

/* NULL where there is no more to say. */
static const char *cause_of_refusal(fm_arena *arena, fm_conversion to, const fm_value *value) {
    if (fm_is_container(value) || value->kind == FM_BOOL || to.type == FM_CAST_BOOLEAN) return NULL;
    fm_conversion cutting = to;
    cutting.rounding = FM_ROUND_DOWN;
    fm_value rounded = *value;
    if (to.rounding == FM_ROUND_NEVER && fm_convert(arena, cutting, &rounded))
        return to.type == FM_CAST_DATE ? "it is not midnight; cast's 'round: down' gives its day"
                                       : "it has too many digits; see cast's 'round'";
    return (to.type >= FM_CAST_DATE ? cause_for_instant : cause_for_number)(arena, to, value);
}

static const char *type_text(fm_arena *arena, fm_conversion to) {
    const char *name = fm_cast_type_names[to.type];
    if (to.decimal)
        return fm_arena_printf(arena, "%s(%d,%d)", name, to.decimal->precision, to.decimal->scale).data;
    return to.digits ? fm_arena_printf(arena, "%s(%d)", name, to.digits).data : name;
}

const char *fm_conversion_refusal(fm_arena *arena, fm_conversion to, const fm_value *value) {
    fm_str whole = fm_is_container(value) ? fm_str_of(fm_kind_phrase(value)) : fm_json_text(arena, value);
    fm_str shown = fm_utf8_prefix(whole, SHOWN_BYTES);
    const char *cause = cause_of_refusal(arena, to, value);
    return fm_arena_printf(arena, "%.*s%s does not fit the type %s%s%s", FM_STR_ARG(shown),
                           shown.length < whole.length ? "..." : "", type_text(arena, to), cause ? ": " : "",
                           cause ? cause : "")
        .data;
}
