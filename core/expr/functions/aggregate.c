#include "core/expr/functions/aggregate.h"

#include "core/expr/arithmetic.h"
#include "core/expr/evaluate.h"
#include "core/expr/functions/arguments.h"
#include "core/expr/functions/result_type.h"
#include "core/expr/number_type.h"

/* `none` gets a null of the items' type, where that is known. */
static bool read_items(const fm_call *call, fm_values *values, fm_value *none) {
    if (!fm_argument_values(call, 0, values)) return false;
    *none = fm_null();
    if (values->count == 1 && values->items->kind == FM_LIST) {
        const fm_value *list = values->items;
        if (list->type) none->type = list->type->element;
        values->count = list->length;
        values->items = list->items;
    }
    if (values->count && values->items->kind == FM_NULL) none->type = values->items->type;
    if (!values->count && !none->type) none->type = fm_argument_path_type(call, 0);
    const fm_type *absent = fm_type_without_null(none->type);
    if (absent && absent->base == FM_TYPE_ARRAY) none->type = absent->element;
    return true;
}

static bool add_up(const fm_call *call, fm_value *sum, int64_t *count) {
    fm_values values;
    fm_value none;
    if (!read_items(call, &values, &none)) return false;
    fm_number_type type = {0};
    *count = 0;
    for (size_t i = 0; i < values.count; i++) {
        const fm_value *item = &values.items[i];
        if (item->kind == FM_NULL) continue;
        if (fm_is_non_finite(item)) return fm_argument_fail_non_finite(call, 0, item);
        if (item->kind != FM_NUMBER)
            return fm_argument_fail(call, 0, FM_E_WRONG_TYPE, "needs numbers, but found %s",
                                    fm_kind_phrase(item));
        type = fm_number_type_after(type, FM_ADD, fm_number_type_of(item));
        ++*count;
    }
    if (*count && !fm_calculate_sum(call->arena, values.items, values.count, sum))
        return fm_arithmetic_fail_too_long(call->scope, call->term);
    fm_number_type_apply(*count ? type : fm_number_type_of(&none), sum);
    return true;
}

bool fm_call_sum(const fm_call *call, fm_value *result) {
    return add_up(call, result, &(int64_t){0});
}

bool fm_call_avg(const fm_call *call, fm_value *result) {
    int64_t count;
    if (!add_up(call, result, &count)) return false;
    fm_value divisor = fm_integer(call->arena, count);
    return fm_arithmetic_apply(call->scope, call->term, call->term, result, FM_DIVIDE, &divisor, result);
}

static bool is_text(const fm_value *value) {
    return value->kind == FM_STRING && !fm_is_non_finite(value);
}

static bool find_extreme(const fm_call *call, unsigned relation, fm_value *result) {
    fm_values values;
    if (!read_items(call, &values, result)) return false;
    for (size_t i = 0; i < values.count; i++) {
        const fm_value *item = &values.items[i];
        if (item->kind == FM_NULL) continue;
        if (item->kind != FM_NUMBER && item->kind != FM_STRING)
            return fm_argument_fail(call, 0, FM_E_WRONG_TYPE, "needs numbers or texts, but found %s",
                                    fm_kind_phrase(item));
        if (fm_is_non_finite(item) && fm_str_equal(fm_text(item), FM_STR("NaN")))
            return fm_argument_fail(call, 0, FM_E_INVALID_VALUE, "found NaN, which has no order,");
        if (result->kind != FM_NULL && is_text(result) != is_text(item))
            return fm_argument_fail(call, 0, FM_E_WRONG_TYPE, "found both numbers and texts");
        if (result->kind == FM_NULL ||
            fm_evaluate_related(call->run, &(fm_values){.items = item, .count = 1}, relation,
                                &(fm_values){.items = result, .count = 1}))
            *result = *item;
    }
    return true;
}

bool fm_call_min(const fm_call *call, fm_value *result) {
    return find_extreme(call, FM_BELOW, result);
}

bool fm_call_max(const fm_call *call, fm_value *result) {
    return find_extreme(call, FM_ABOVE, result);
}
