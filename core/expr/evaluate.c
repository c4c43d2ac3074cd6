#include "core/expr/evaluate.h"

static const fm_value null_value = {.kind = FM_NULL};

/* NULL above the record. */
static const fm_match *climb(const fm_run *run, const fm_match *current, size_t levels) {
    if (levels == FM_CLIMB_TO_ROOT) return run->root;
    for (; current && levels; levels--)
        current = current->parent;
    return current;
}

static bool evaluate_path(fm_run *run, const fm_path *path, const fm_match *current, fm_values *values) {
    const fm_match *start = climb(run, current, path->climb);
    if (!start || path->place) {
        values->items = start ? fm_place_get(path, start->value) : NULL;
        values->count = values->items != NULL;
        return true;
    }
    fm_matches matches = {0};
    if (!fm_select_from(run, path, start, &matches)) return false;
    fm_value *items = FM_ARENA_ARRAY(run->scope->arena, fm_value, matches.count);
    for (size_t i = 0; i < matches.count; i++)
        items[i] = *matches.items[i]->value;
    values->items = items;
    values->count = matches.count;
    return true;
}

static bool evaluate_or_null(fm_run *run, const fm_term *term, const fm_match *current, fm_values *values) {
    if (!fm_evaluate(run, term, current, values)) return false;
    if (!values->count) *values = (fm_values){.items = &null_value, .count = 1};
    return true;
}

static bool test_comparison(fm_run *run, const fm_term *term, const fm_match *current, bool *holds) {
    fm_values left, right;
    if (!evaluate_or_null(run, term->operands.items[0], current, &left)) return false;
    if (term->kind == FM_TERM_MATCH) return fm_any_matches(run, term, current, &left, FM_REGEX_WHOLE, holds);
    *holds = false;
    for (size_t i = 1; i < term->operands.count && !*holds; i++) {
        if (!evaluate_or_null(run, term->operands.items[i], current, &right)) return false;
        *holds = fm_any_related(run, &left, term->relations, &right);
    }
    return true;
}

static bool test_logic(fm_run *run, const fm_term *term, const fm_match *current, bool *holds) {
    bool decisive = term->kind == FM_TERM_OR;
    *holds = !decisive;
    for (size_t i = 0; i < term->operands.count && *holds != decisive; i++)
        if (!fm_evaluate_test(run, term->operands.items[i], current, holds)) return false;
    if (term->kind == FM_TERM_NOT) *holds = !*holds;
    return true;
}

static bool evaluate_anew(fm_run *run, const fm_term *term, const fm_match *current, fm_values *values) {
    *values = (fm_values){.items = &values->computed, .count = 1, .computed = fm_bool(false)};
    switch (term->kind) {
    case FM_TERM_LITERAL: values->items = &term->literal; return true;
    case FM_TERM_PATH: return evaluate_path(run, term->path, current, values);
    case FM_TERM_CALL:
        values->computed = fm_null();
        return term->function->call(&(fm_call){run, term, current, run->scope->arena, &(bool){false}},
                                    &values->computed);
    case FM_TERM_COMPARE:
    case FM_TERM_MATCH: return test_comparison(run, term, current, &values->computed.boolean);
    default: return test_logic(run, term, current, &values->computed.boolean);
    }
}

typedef struct {
    const fm_term *term;
    const fm_match *start;
} shared_key;

/* The run's map holds a list of one item, which is this struct's first member. */
typedef struct {
    fm_value anchor;
    shared_key key;
    fm_values values;
    struct fm_value_index *index;
} shared_result;

static bool evaluate_shared(fm_run *run, const fm_term *term, const fm_match *current, fm_values *values) {
    fm_arena *arena = run->scope->arena;
    shared_key key = {term, climb(run, current, term->climb)};
    const fm_value *known = fm_map_builder_find(&run->shared, (fm_str){(const char *)&key, sizeof key});
    shared_result *result = known ? (shared_result *)known->items : FM_ARENA_NEW(arena, shared_result);
    if (!known) {
        result->key = key;
        if (!evaluate_anew(run, term, current, &result->values)) return false;
        if (!run->shared.arena) run->shared = fm_map_builder_start(arena, 0);
        fm_map_builder_add(&run->shared, (fm_str){(const char *)&result->key, sizeof key},
                           fm_list(&result->anchor, 1));
        run->kept++;
    }
    *values =
        (fm_values){.items = result->values.items, .count = result->values.count, .index = &result->index};
    return true;
}

bool fm_evaluate(fm_run *run, const fm_term *term, const fm_match *current, fm_values *values) {
    return term->shared ? evaluate_shared(run, term, current, values)
                        : evaluate_anew(run, term, current, values);
}

bool fm_values_single(const fm_run *run, const fm_term *term, const fm_values *values, fm_value *value) {
    if (values->count > 1)
        return fm_fail_at(run->scope->error, FM_E_INVALID_VALUE, fm_term_path_text(term),
                          "%.*s selects %zu values where one is needed", FM_STR_ARG(term->source),
                          values->count);
    *value = values->count ? values->items[0] : fm_null();
    return true;
}

bool fm_evaluate_single(fm_run *run, const fm_term *term, const fm_match *current, fm_value *value) {
    fm_values values;
    return fm_evaluate(run, term, current, &values) && fm_values_single(run, term, &values, value);
}

bool fm_evaluate_test(fm_run *run, const fm_term *term, const fm_match *current, bool *holds) {
    fm_value value;
    if (!fm_evaluate_single(run, term, current, &value)) return false;
    *holds = value.kind == FM_BOOL && value.boolean;
    return true;
}
