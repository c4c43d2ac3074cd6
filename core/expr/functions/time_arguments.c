#include "core/expr/functions/time_arguments.h"

#include "core/base/quantity.h"
#include "core/record/bytes.h"
#include "core/record/number.h"

#include <ctype.h>

#define SHOWN(text) FM_STR_ARG(fm_utf8_valid(text) ? fm_utf8_prefix(text, FM_MAX_ZONE_NAME) : FM_STR("?"))

/* 0 if it is none. */
static int64_t unit_nanos(fm_str name) {
    static const struct {
        const char *name;
        int64_t nanos;
    } units[] = {
        {"d", FM_DAY_NANOS}, {"s", FM_SECOND_NANOS}, {"ms", FM_MILLI_NANOS}, {"us", 1000}, {"ns", 1}};
    for (size_t i = 0; i < FM_COUNT(units); i++)
        if (fm_str_equal(name, fm_str_of(units[i].name))) return units[i].nanos;
    return 0;
}

static int64_t unit_millis(fm_str name) {
    for (const fm_quantity_unit *unit = fm_duration_units; unit->name; unit++)
        if (fm_str_equal(name, fm_str_of(unit->name))) return unit->factor;
    return 0;
}

static fm_str take_run(const char **at, const char *end, int (*belongs)(int)) {
    const char *start = *at;
    while (*at < end && belongs((unsigned char)**at))
        (*at)++;
    fm_str run = {start, (size_t)(*at - start)};
    *at += *at < end && **at == ' ';
    return run;
}

static int is_digit_or_point(int byte) {
    return isdigit(byte) || byte == '.';
}

/* Such as 15m, 1.5h or -1h30m, in whole milliseconds. */
static bool read_duration(fm_arena *arena, fm_str text, int64_t *millis) {
    const char *at = text.data, *end = at + text.length;
    bool is_negative = at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    *millis = 0;
    do {
        fm_str count = take_run(&at, end, is_digit_or_point);
        int64_t unit = unit_millis(take_run(&at, end, isalpha)), part;
        fm_value product;
        if (!unit || !fm_number_valid(count) || !fm_number_times(arena, count, unit, &product) ||
            !fm_number_to_int64(fm_text(&product), &part) || __builtin_add_overflow(*millis, part, millis))
            return false;
    } while (at < end);
    if (is_negative) *millis = -*millis;
    return true;
}

static bool compile_second(fm_arena *arena, fm_time_argument kind, fm_str text, fm_time_arguments *arguments,
                           fm_error *error) {
    arguments->has_second = true;
    switch (kind) {
    case FM_TIME_EPOCH_UNIT:
        arguments->unit_nanos = unit_nanos(text);
        return arguments->unit_nanos ||
               fm_fail(error, FM_E_INVALID_VALUE, "'%.*s' is no unit; there are d, s, ms, us and ns",
                       SHOWN(text));
    case FM_TIME_STEP:
    case FM_TIME_DURATION:
        if (text.length > FM_MAX_TIME_PATTERN || !read_duration(arena, text, &arguments->millis))
            return fm_fail(error, FM_E_INVALID_VALUE,
                           "'%.*s' is no duration such as 15m or 1h30m; the units are d, h, m, s and ms",
                           SHOWN(text));
        return kind == FM_TIME_DURATION || arguments->millis > 0 ||
               fm_fail(error, FM_E_INVALID_VALUE, "the step must be above zero");
    default:
        if (!fm_utf8_valid(text)) return fm_fail(error, FM_E_INVALID_VALUE, "the pattern is not UTF-8");
        return fm_time_pattern_compile(arena, text, kind == FM_TIME_PATTERN_TO_READ, &arguments->pattern,
                                       error);
    }
}

static bool compile_zone(fm_str text, fm_time_arguments *arguments, fm_error *error) {
    arguments->has_zone = true;
    return fm_zone_named(text, &arguments->zone) ||
           fm_fail(error, FM_E_INVALID_VALUE, "'%.*s' is no time zone such as Europe/Oslo, UTC or GMT+8:00",
                   SHOWN(text));
}

bool fm_time_arguments_prepare(fm_preparation *preparation, fm_time_argument second) {
    fm_arena *arena = preparation->arena;
    fm_time_arguments *arguments = FM_ARENA_NEW(arena, fm_time_arguments);
    preparation->term->prepared = arguments;
    arguments->has_zone = preparation->term->operands.count < 3;
    const fm_value *literal = fm_literal_argument(preparation, 1);
    if (literal &&
        !compile_second(arena, second, fm_scalar_bytes(arena, literal), arguments, preparation->error))
        return false;
    literal = fm_literal_argument(preparation, 2);
    return !literal || compile_zone(fm_scalar_bytes(arena, literal), arguments, preparation->error);
}

static bool refuse(const fm_call *call, size_t position) {
    const fm_error *error = call->scope->error;
    return fm_argument_fail(call, position, error->code, "cannot use its argument (%s)", error->message);
}

bool fm_time_arguments_get(const fm_call *call, fm_time_argument second, fm_time_arguments *computed,
                           const fm_time_arguments **arguments) {
    const fm_time_arguments *prepared = *arguments = call->term->prepared;
    if (prepared->has_second && prepared->has_zone) return true;
    *computed = *prepared;
    fm_str text;
    if (!prepared->has_second) {
        if (!fm_argument_text(call, 1, &text)) return false;
        if (text.data && !compile_second(call->arena, second, text, computed, call->scope->error))
            return refuse(call, 1);
    }
    if (!prepared->has_zone) {
        if (!fm_argument_text(call, 2, &text)) return false;
        if (text.data && !compile_zone(text, computed, call->scope->error)) return refuse(call, 2);
    }
    *arguments = computed->has_second && computed->has_zone ? computed : NULL;
    return true;
}
