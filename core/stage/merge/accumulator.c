#include "core/stage/merge/accumulator.h"

#include <math.h>

#include "core/record/comparison.h"
#include "core/record/equality.h"
#include "core/record/instant.h"
#include "core/record/number.h"
#include "core/stage/merge/order.h"

static bool fits_decimal(fm_str number, const fm_type *type) {
    const char *at = number.data, *end = at + number.length, *point = memchr(at, '.', number.length);
    while (at < end && (*at == '-' || *at == '0'))
        at++;
    return (point ? end - point - 1 : 0) <= type->scale &&
           (point ? point : end) - at <= type->precision - type->scale;
}

static bool fits_type(fm_str number, const fm_type *type) {
    int64_t whole;
    if (!type) return false;
    if (type->logical == FM_LOGICAL_DECIMAL) return fits_decimal(number, type);
    switch (type->base) {
    case FM_TYPE_INT: return fm_str_to_int64(number, &whole) && whole == (int32_t)whole;
    case FM_TYPE_LONG: return fm_str_to_int64(number, &whole);
    default: return type->logical == FM_LOGICAL_BIG_DECIMAL;
    }
}

/* A decimal of that scale with room for the sum, or NULL. */
static const fm_type *wider_decimal(fm_str sum, const fm_type *outgrown) {
    if (!outgrown || outgrown->logical != FM_LOGICAL_DECIMAL) return NULL;
    for (int precision = FM_DECIMAL_128_DIGITS; precision <= FM_DECIMAL_256_DIGITS; precision *= 2) {
        const fm_type *wider =
            outgrown->scale <= precision ? fm_type_decimal(precision, outgrown->scale) : NULL;
        if (wider && fits_decimal(sum, wider)) return wider;
    }
    return NULL;
}

static bool is_floating(const fm_type *type) {
    return type && (type->base == FM_TYPE_FLOAT || type->base == FM_TYPE_DOUBLE);
}

/* A sum with a float or double among its terms is a double, though it stays exact until the group closes.
 * Any other keeps the type of its terms for as long as it fits. */
static const fm_type *type_of_sum(fm_str sum, const fm_type *held, const fm_type *added) {
    if (is_floating(held) || is_floating(added)) {
        const fm_type *type = is_floating(held) ? held : added;
        return type->base == FM_TYPE_DOUBLE ? type : fm_type_primitive(FM_TYPE_DOUBLE);
    }
    if (fits_type(sum, held)) return held;
    if (fits_type(sum, added)) return added;
    const fm_type *wider = wider_decimal(sum, held);
    return wider ? wider : wider_decimal(sum, added);
}

static bool fail_to_reduce(const fm_reducer *reducer, const fm_scope *scope, const char *found,
                           const char *reason) {
    return fm_fail_at(scope->error, FM_E_WRONG_TYPE, fm_path_text(reducer->source),
                      "cannot take the %s of %s: it is %s%s", fm_reduction_names[reducer->reduction],
                      fm_path_text(reducer->source), found, reason);
}

static bool add_up(const fm_reducer *reducer, const fm_scope *scope, const fm_value *term, fm_value *total) {
    if (fm_is_not_finite(term)) return fail_to_reduce(reducer, scope, "NaN or an infinity", "");
    if (term->kind != FM_NUMBER)
        return fail_to_reduce(reducer, scope, fm_kind_phrase(term), ", not a number");
    bool is_first = total->kind == FM_NULL;
    fm_value sum;
    if (!(is_first ? fm_number_without_exponent(scope->arena, fm_text(term), &sum)
                   : fm_number_add(scope->arena, fm_text(total), fm_text(term), &sum)))
        return fail_to_reduce(reducer, scope, "a number", " that makes the sum too long to write out");
    sum.type = type_of_sum(fm_text(&sum), total->type, term->type);
    *total = is_first ? *term : sum;
    return true;
}

static bool check_comparable(const fm_reducer *reducer, const fm_scope *scope, const fm_value *value,
                             const fm_value *other) {
    if (value->kind != FM_NUMBER && value->kind != FM_STRING)
        return fail_to_reduce(reducer, scope, fm_kind_phrase(value), ", not a number or a string");
    if (other->kind == FM_NULL || fm_is_nan(value) || fm_is_nan(other) ||
        fm_basis_between(value, other, false))
        return true;
    if (fm_is_instant(value) || fm_is_instant(other))
        return fail_to_reduce(reducer, scope, "of another kind than the values before",
                              "; a time of day compares only with times");
    return value->kind == FM_NUMBER || fm_is_not_finite(value)
               ? fail_to_reduce(reducer, scope, "a number", ", after strings")
               : fail_to_reduce(reducer, scope, "a string", ", after numbers");
}

bool fm_accumulator_prepare(const fm_accumulator *accumulator, const fm_reducer *reducer,
                            const fm_scope *scope, fm_value *values) {
    fm_value *kept = FM_ARENA_ARRAY(scope->arena, fm_value, values->length), so_far = accumulator->value;
    size_t count = 0;
    for (const fm_value *value = values->items; value < values->items + values->length; value++) {
        if (value->kind == FM_NULL) continue;
        if (reducer->reduction == FM_REDUCE_SUM) {
            if (!add_up(reducer, scope, value, &so_far)) return false;
            kept[0] = so_far;
            count = 1;
            continue;
        }
        bool compares = reducer->reduction == FM_REDUCE_MIN || reducer->reduction == FM_REDUCE_MAX;
        if (compares && !check_comparable(reducer, scope, value, &so_far)) return false;
        kept[count++] = *value;
        if (!fm_is_nan(value)) so_far = *value;
    }
    *values = fm_list(kept, count);
    return true;
}

bool fm_accumulator_yields(const fm_accumulator *accumulator, fm_reduction reduction, const fm_value *value,
                           const fm_value *order) {
    if (accumulator->value.kind == FM_NULL || reduction == FM_REDUCE_SUM) return true;
    if (reduction == FM_REDUCE_MIN || reduction == FM_REDUCE_MAX) {
        if (fm_is_nan(value) != fm_is_nan(&accumulator->value)) return !fm_is_nan(value);
        int size = fm_order_compare(value, &accumulator->value);
        if (size) return (size < 0) == (reduction == FM_REDUCE_MIN);
    }
    bool is_earlier = order && fm_order_compare(order, &accumulator->order) < 0;
    return is_earlier != (reduction == FM_REDUCE_LAST);
}

static void append(fm_tree *tree, fm_value *list, const fm_value *item) {
    fm_value alone = fm_list(item, 1);
    if (list->kind == FM_NULL)
        *list = fm_tree_copy(tree, &alone, FM_NO_WRITER);
    else
        fm_tree_append(tree, list, item, FM_NO_WRITER);
}

void fm_accumulator_add(fm_accumulator *accumulator, fm_tree *tree, fm_reduction reduction,
                        const fm_value *value, const fm_value *order) {
    if (reduction == FM_REDUCE_COLLECT) {
        append(tree, &accumulator->value, value);
        if (order) append(tree, &accumulator->order, order);
    } else if (fm_accumulator_yields(accumulator, reduction, value, order)) {
        fm_tree_replace(tree, &accumulator->value, value, FM_NO_WRITER);
        if (order && reduction != FM_REDUCE_SUM)
            fm_tree_replace(tree, &accumulator->order, order, FM_NO_WRITER);
    }
}

fm_value fm_sum_result(fm_arena *arena, const fm_value *sum) {
    if (!is_floating(sum->type)) return *sum;
    double nearest = fm_number_nearest_double(fm_text(sum));
    fm_value result = isfinite(nearest) ? fm_number_from_double(arena, nearest)
                                        : fm_string(nearest > 0 ? FM_STR("Infinity") : FM_STR("-Infinity"));
    result.type = type_of_sum(fm_text(sum), sum->type, NULL);
    return result;
}

fm_accumulator fm_sum_save(fm_arena *scratch, const fm_value *sum) {
    if (!is_floating(sum->type)) return (fm_accumulator){.value = *sum};
    fm_value result = fm_sum_result(scratch, sum);
    if (fm_value_equal(scratch, &result, sum)) return (fm_accumulator){.value = *sum};
    return (fm_accumulator){fm_number(fm_text(sum)), fm_string(FM_STR("double"))};
}

fm_value fm_sum_load(fm_accumulator saved) {
    if (saved.order.kind != FM_NULL) saved.value.type = fm_type_primitive(FM_TYPE_DOUBLE);
    return saved.value;
}
