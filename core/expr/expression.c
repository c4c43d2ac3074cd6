#include "core/expr/evaluate.h"

const char *fm_expression_text(const fm_expression *expression) {
    return expression->text;
}

const fm_path *fm_expression_path(const fm_expression *expression) {
    return expression->term->climb == FM_CLIMB_TO_ROOT ? expression->term->path : NULL;
}

const fm_path *const *fm_expression_paths(const fm_expression *expression, size_t *count) {
    *count = expression->path_count;
    return expression->paths;
}

bool fm_expression_test(const fm_expression *expression, const fm_scope *scope, bool *holds) {
    fm_match root = {.value = scope->record};
    return fm_evaluate_test(&(fm_run){.scope = scope, .root = &root}, expression->term, &root, holds);
}

bool fm_expression_value(const fm_expression *expression, const fm_scope *scope, fm_value *value) {
    return fm_expression_value_at(expression, scope, &(fm_match){.value = scope->record}, value);
}

bool fm_expression_value_at(const fm_expression *expression, const fm_scope *scope, const fm_match *current,
                            fm_value *value) {
    fm_match root = {.value = scope->record};
    return fm_evaluate_single(&(fm_run){.scope = scope, .root = &root}, expression->term, current, value);
}

bool fm_expression_values(const fm_expression *expression, const fm_scope *scope, fm_value *list) {
    fm_match root = {.value = scope->record};
    fm_values values;
    if (!fm_evaluate(&(fm_run){.scope = scope, .root = &root}, expression->term, &root, &values))
        return false;
    /* A single value may lie on a stack. */
    if (values.count == 1)
        values.items = fm_arena_enlarge(scope->arena, values.items, sizeof(fm_value), sizeof(fm_value));
    *list = fm_list(values.items, values.count);
    return true;
}
