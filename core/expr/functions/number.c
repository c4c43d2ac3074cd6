#include <ctype.h>

#include "core/expr/arithmetic.h"
#include "core/expr/functions/aggregate.h"
#include "core/expr/functions/arguments.h"
#include "core/expr/number_type.h"
#include "core/record/iso_time.h"

static bool check_number(const fm_call *call, size_t position, const fm_value *value) {
    if (fm_is_non_finite(value)) return fm_argument_fail_non_finite(call, position, value);
    return value->kind == FM_NUMBER || value->kind == FM_NULL ||
           fm_argument_fail(call, position, FM_E_WRONG_TYPE, "needs a number, but found %s",
                            fm_kind_phrase(value));
}

static bool number_argument(const fm_call *call, size_t position, fm_value *value) {
    return fm_argument(call, position, value) && check_number(call, position, value);
}

/* As JSON spells what people write: " +007 ", ".5" and "5.". Absent if it is no number. */
static fm_str json_spelling(fm_arena *arena, fm_str text) {
    if (fm_number_valid(text)) return text;
    const char *at = text.data, *end = at + text.length;
    while (at < end && isspace((unsigned char)*at))
        at++;
    while (at < end && isspace((unsigned char)end[-1]))
        end--;
    bool negative = at < end && *at == '-';
    at += negative || (at < end && *at == '+');
    while (end - at > 1 && *at == '0' && isdigit((unsigned char)at[1]))
        at++;
    if (at == end || *at == '-' || memchr(at, '\0', (size_t)(end - at))) return (fm_str){0};
    bool lacks_whole = *at == '.',
         lacks_fraction = end[-1] == '.' && memchr(at, '.', (size_t)(end - at)) == end - 1;
    text = fm_arena_printf(arena, "%s%s%.*s%s", negative ? "-" : "", lacks_whole ? "0" : "", (int)(end - at),
                           at, lacks_fraction && !lacks_whole ? "0" : "");
    return fm_number_valid(text) ? text : (fm_str){0};
}

/* A date or time counts as its milliseconds, as in NiFi. */
static bool read_milliseconds(const fm_call *call, size_t position, fm_value *value) {
    fm_instant instant;
    int64_t count;
    if (!fm_instant_parse(fm_text(value), &instant) ||
        !fm_instant_count(&instant, FM_MILLI_NANOS, FM_ROUND_DOWN, &count))
        return fm_argument_fail(call, position, FM_E_INVALID_VALUE, "found a time too far from 1970");
    *value = fm_integer(call->arena, count);
    value->type = fm_type_primitive(FM_TYPE_LONG);
    return true;
}

static bool stands_for_instant(const fm_value *null) {
    return fm_is_instant(&(fm_value){.kind = FM_STRING, .type = fm_type_without_null(null->type)});
}

static bool read_numeric_text(const fm_call *call, size_t position, fm_value *value) {
    if (value->kind == FM_NULL && stands_for_instant(value)) value->type = fm_type_primitive(FM_TYPE_LONG);
    if (value->kind != FM_STRING || fm_is_non_finite(value)) return check_number(call, position, value);
    if (fm_is_instant(value)) return read_milliseconds(call, position, value);
    fm_str text = json_spelling(call->arena, fm_scalar_bytes(call->arena, value));
    if (!text.data)
        return fm_argument_fail(call, position, FM_E_INVALID_VALUE, "found text that is not a number");
    *value = fm_number(text);
    return true;
}

static bool numeric_argument(const fm_call *call, size_t position, fm_value *value) {
    return fm_argument(call, position, value) && read_numeric_text(call, position, value);
}

/* The type decides where there is one: a double of 7 is not whole. */
static bool is_whole(const fm_value *value) {
    fm_number_family family = fm_number_type_of(value).family;
    if (family != FM_NUMBER_UNTYPED) return family == FM_NUMBER_LONG;
    for (size_t i = 0; value->kind == FM_NUMBER && i < value->length; i++)
        if (strchr(".eE", value->text[i])) return false;
    return true;
}

static bool operate(const fm_call *call, fm_operator operation, fm_value *result) {
    fm_value left, right;
    if (!numeric_argument(call, 0, &left) || !numeric_argument(call, 1, &right)) return false;
    if (operation == FM_DIVIDE && is_whole(&left) && is_whole(&right)) operation = FM_DIVIDE_WHOLE;
    return fm_arithmetic_apply(call->scope, call->term, call->term->operands.items[1], &left, operation,
                               &right, result);
}

static bool call_add(const fm_call *call, fm_value *result) {
    return operate(call, FM_ADD, result);
}

static bool call_subtract(const fm_call *call, fm_value *result) {
    return operate(call, FM_SUBTRACT, result);
}

static bool call_multiply(const fm_call *call, fm_value *result) {
    return operate(call, FM_MULTIPLY, result);
}

static bool call_divide(const fm_call *call, fm_value *result) {
    return operate(call, FM_DIVIDE, result);
}

static bool call_to_number(const fm_call *call, fm_value *result) {
    fm_value value;
    if (!numeric_argument(call, 0, &value)) return false;
    if (value.kind == FM_NUMBER && !fm_number_without_exponent(call->arena, fm_text(&value), result))
        return fm_arithmetic_fail_too_long(call->scope, call->term);
    if (fm_number_type_of(&value).family != FM_NUMBER_UNTYPED) result->type = value.type;
    return true;
}

static bool round_to(const fm_call *call, int64_t digits, fm_direction direction, fm_value *result) {
    fm_value number;
    if (!number_argument(call, 0, &number)) return false;
    fm_number_type type = fm_number_type_of(&number);
    if (type.family == FM_NUMBER_LONG) digits = FM_MIN(digits, 0);
    if (number.kind == FM_NUMBER &&
        !fm_calculate_rounded(call->arena, fm_text(&number), digits, direction, result))
        return fm_arithmetic_fail_too_long(call->scope, call->term);
    type.scale = FM_MAX(digits, 0);
    fm_number_type_apply(type, result);
    return true;
}

static bool prepare_round(fm_preparation *preparation) {
    const fm_value *literal = fm_literal_argument(preparation, 1);
    if (!literal) return true;
    int64_t digits;
    fm_str text = fm_scalar_text(literal);
    return (fm_number_valid(text) && fm_number_to_int64(text, &digits) && digits >= -FM_NUMBER_MAX_DIGITS &&
            digits <= FM_NUMBER_MAX_DIGITS) ||
           fm_fail(preparation->error, FM_E_INVALID_VALUE, "the digits are a whole number from -%d to %d",
                   FM_NUMBER_MAX_DIGITS, FM_NUMBER_MAX_DIGITS);
}

static bool call_round(const fm_call *call, fm_value *result) {
    int64_t digits = 0;
    bool is_null = false;
    if (fm_has_argument(call, 1) && !fm_argument_integer(call, 1, &digits, &is_null)) return false;
    return is_null || round_to(call, digits, FM_HALF_AWAY_FROM_ZERO, result);
}

static bool call_floor(const fm_call *call, fm_value *result) {
    return round_to(call, 0, FM_FLOOR, result);
}

static bool call_ceil(const fm_call *call, fm_value *result) {
    return round_to(call, 0, FM_CEILING, result);
}

static bool call_abs(const fm_call *call, fm_value *result) {
    fm_value number, zero = fm_number(FM_STR("0"));
    if (!number_argument(call, 0, &number)) return false;
    bool negative = number.kind == FM_NUMBER && number.text[0] == '-';
    return fm_arithmetic_apply(call->scope, call->term, call->term, &zero, negative ? FM_SUBTRACT : FM_ADD,
                               &number, result);
}

const fm_function fm_number_functions[] = {
    {"add", call_add, .arguments = 2, .parameters = "a, b",
     .help = "The sum of two numbers, or of texts that spell them.",
     .example = {"add(/net, /tax)", "{\"net\":\"10.50\",\"tax\":2}", "12.50"}},
    {"subtract", call_subtract, .arguments = 2, .parameters = "a, b",
     .help = "The difference of two numbers, or of texts that spell them.",
     .example = {"subtract(/stock, 3)", "{\"stock\":\"10\"}", "7"}},
    {"multiply", call_multiply, .arguments = 2, .parameters = "a, b",
     .help = "The product of two numbers, or of texts that spell them.",
     .example = {"multiply(/qty, /price)", "{\"qty\":\"3\",\"price\":9.50}", "28.50"}},
    {"divide", call_divide, .arguments = 2, .parameters = "a, b",
     .help = "The quotient of two numbers, or of texts that spell them. Of two whole numbers it drops the "
             "fraction, which the operator / keeps.",
     .example = {"divide(/minutes, 60)", "{\"minutes\":150}", "2"}},
    {"toNumber", call_to_number, .arguments = 1, .parameters = "value",
     .help = "The number that a text spells, or the milliseconds since 1970 of a date or datetime.",
     .example = {"toNumber(/price)", "{\"price\":\"9.50\"}", "9.50"}},
    {"round", call_round, .arguments = 1, .optional_arguments = 1, .prepare = prepare_round,
     .parameters = "number[, digits]",
     .help = "The number with so many digits after the point: none by default, and -2 rounds to hundreds. A "
             "half goes away from zero.",
     .example = {"round(/price, 2)", "{\"price\":2.345}", "2.35"}},
    {"floor", call_floor, .arguments = 1, .parameters = "number",
     .help = "The nearest whole number at or below it.", .example = {"floor(/t)", "{\"t\":-2.5}", "-3"}},
    {"ceil", call_ceil, .arguments = 1, .parameters = "number",
     .help = "The nearest whole number at or above it.", .example = {"ceil(/kg)", "{\"kg\":2.1}", "3"}},
    {"abs", call_abs, .arguments = 1, .parameters = "number", .help = "The number without its sign.",
     .example = {"abs(/change)", "{\"change\":-1.50}", "1.50"}},
    {"sum", fm_call_sum, .arguments = 1, .parameters = "values",
     .help = "The sum of the numbers that a path selects, or of a list's items. Nulls are left out, and no "
             "numbers give null.",
     .example = {"sum(/lines[*]/qty)", "{\"lines\":[{\"qty\":2},{\"qty\":3}]}", "5"}},
    {"avg", fm_call_avg, .arguments = 1, .parameters = "values",
     .help = "The mean of the numbers that a path selects, or of a list's items. Nulls are left out, and no "
             "numbers give null.",
     .example = {"avg(/scores)", "{\"scores\":[1,null,2]}", "1.5"}},
    {"min", fm_call_min, .arguments = 1, .parameters = "values",
     .help =
         "The lowest of the numbers or texts that a path selects, or of a list's items. Nulls are left out.",
     .example = {"min(/scores)", "{\"scores\":[7,3,12]}", "3"}},
    {"max", fm_call_max, .arguments = 1, .parameters = "values",
     .help =
         "The highest of the numbers or texts that a path selects, or of a list's items. Nulls are left out.",
     .example = {"max(/scores)", "{\"scores\":[7,3,12]}", "12"}},
    {0},
};
