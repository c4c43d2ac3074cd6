#include "core/stage/merge/order.h"

#include "core/record/comparison.h"
#include "core/record/instant.h"

static bool is_ordered_kind(const fm_value *value) {
    return value->kind == FM_NUMBER || value->kind == FM_STRING;
}

static bool evaluate(const fm_expression *expression, const fm_scope *scope, fm_value *value) {
    if (!fm_expression_value(expression, scope, value)) return false;
    if (is_ordered_kind(value)) return true;
    const fm_path *path = fm_expression_path(expression);
    const char *at = path ? fm_path_text(path) : "";
    if (value->kind != FM_NULL)
        return fm_fail_at(scope->error, FM_E_WRONG_TYPE, at, "order_by %s is %s, not a number or a string",
                          fm_expression_text(expression), fm_kind_phrase(value));
    return fm_fail_at(scope->error, FM_E_MISSING_FIELD, at, "order_by %s is missing or null%s",
                      fm_expression_text(expression),
                      path ? fm_path_hint(path, scope->arena, scope->record) : "");
}

bool fm_order_of(const fm_merge *merge, const fm_scope *scope, fm_value *order) {
    size_t count = merge->order_by.count;
    *order = fm_null();
    if (!count) return true;
    fm_value *values = FM_ARENA_ARRAY(scope->arena, fm_value, count);
    for (size_t i = 0; i < count; i++) {
        if (!evaluate(merge->order_by.items[i], scope, &values[i])) return false;
        /* A type is stored with the order, so it stays only where it decides. */
        if (!fm_is_instant(&values[i]) && !fm_is_not_finite(&values[i])) values[i].type = NULL;
    }
    *order = count == 1 ? values[0] : fm_list(values, count);
    return true;
}

static fm_value as_list(const fm_value *order) {
    return order->kind == FM_LIST ? *order : fm_list(order, order->kind != FM_NULL);
}

bool fm_order_valid(const fm_value *order) {
    fm_value values = as_list(order);
    for (size_t i = 0; i < values.length; i++)
        if (!is_ordered_kind(&values.items[i])) return false;
    return true;
}

/* For values with no order between them: NaN comes first, then numbers, then the rest. */
static int rank(const fm_value *value) {
    return fm_is_nan(value) ? 0 : value->kind == FM_NUMBER || fm_is_not_finite(value) ? 1 : 2;
}

static int compare_values(const fm_value *a, const fm_value *b) {
    fm_basis basis = fm_basis_between(a, b, false);
    if (!basis && rank(a) != rank(b)) return rank(a) - rank(b);
    return fm_compare_on(basis ? basis : FM_AS_TEXT, a, b);
}

int fm_order_compare(const fm_value *a, const fm_value *b) {
    fm_value left = as_list(a), right = as_list(b);
    for (size_t i = 0; i < FM_MIN(left.length, right.length); i++) {
        int order = compare_values(&left.items[i], &right.items[i]);
        if (order) return order;
    }
    return (left.length > right.length) - (left.length < right.length);
}

static int compare_entries(const void *a, const void *b) {
    const fm_value *left = *(const fm_value *const *)a, *right = *(const fm_value *const *)b;
    int order = fm_order_compare(left, right);
    return order ? order : (left > right) - (left < right);
}

fm_value fm_order_sort(fm_arena *arena, const fm_value *list, const fm_value *orders) {
    if (orders->kind == FM_NULL) return *list;
    const fm_value **entries = FM_ARENA_ARRAY(arena, const fm_value *, list->length);
    for (size_t i = 0; i < list->length; i++)
        entries[i] = &orders->items[i];
    qsort(entries, list->length, sizeof *entries, compare_entries);
    fm_value *items = FM_ARENA_ARRAY(arena, fm_value, list->length);
    for (size_t i = 0; i < list->length; i++)
        items[i] = list->items[entries[i] - orders->items];
    return fm_list(items, list->length);
}
