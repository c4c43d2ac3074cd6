#include "core/expr/evaluate.h"

#include "core/codec/avro/binary.h"
#include "core/expr/arithmetic.h"
#include "core/expr/functions/function.h"
#include "core/expr/marks.h"
#include "core/expr/place.h"
#include "core/expr/unspaced.h"

static const fm_value null_value = {.kind = FM_NULL};

static bool evaluate_test(fm_run *run, const fm_term *term, const fm_match *current, bool *holds);

static const fm_match *child_match(fm_arena *arena, const fm_match *parent, size_t position) {
    fm_match *match = fm_arena_alloc(arena, sizeof *match);
    *match = (fm_match){fm_child(parent->value, position), parent, position};
    return match;
}

static void add_child(fm_arena *arena, const fm_match *parent, const fm_place_step *step, fm_matches *out) {
    size_t position;
    if (fm_place_step_find(step, parent->value, &position))
        FM_ARENA_PUSH(arena, *out, child_match(arena, parent, position));
}

/* Leaves out what lies beyond the container's ends. */
static void add_range(fm_arena *arena, const fm_match *parent, int64_t first, int64_t last, fm_matches *out) {
    int64_t length = parent->value->length;
    first = first < 0 ? FM_MAX(first + length, 0) : first;
    last = last < 0 ? last + length : FM_MIN(last, length - 1);
    for (int64_t i = first; i <= last; i++)
        FM_ARENA_PUSH(arena, *out, child_match(arena, parent, (size_t)i));
}

static void add_listed(fm_arena *arena, const fm_match *parent, const fm_path_step *step, fm_matches *out) {
    for (size_t i = 0; i < step->selectors.count; i++) {
        const fm_selector *selector = &step->selectors.items[i];
        if (!selector->is_range)
            add_child(arena, parent, &selector->first, out);
        else if (parent->value->kind == FM_LIST)
            add_range(arena, parent, selector->first.index, selector->last, out);
    }
}

static void add_descendants(fm_arena *arena, const fm_match *parent, const fm_path_step *step,
                            fm_matches *out) {
    size_t wanted = SIZE_MAX;
    if (step->kind == FM_STEP_CHILD) fm_place_step_find(&step->child, parent->value, &wanted);
    for (size_t i = 0; i < parent->value->length; i++) {
        bool selected = step->kind == FM_STEP_ALL || i == wanted;
        bool has_children = fm_is_container(fm_child(parent->value, i));
        if (!selected && !has_children) continue;
        const fm_match *child = child_match(arena, parent, i);
        if (selected) FM_ARENA_PUSH(arena, *out, child);
        if (has_children) add_descendants(arena, child, step, out);
    }
}

static bool add_if_holds(fm_run *run, const fm_match *candidate, const fm_term *condition, fm_matches *out) {
    fm_arena *arena = run->scope->arena;
    fm_arena_mark mark = fm_arena_save(arena);
    size_t kept = run->kept, computed = run->computed;
    bool holds;
    if (!evaluate_test(run, condition, candidate, &holds)) return false;
    if (run->kept == kept) {
        fm_arena_rewind(arena, mark);
        run->computed = computed;
    }
    if (holds) FM_ARENA_PUSH(arena, *out, candidate);
    return true;
}

static bool take_step(fm_run *run, const fm_path_step *step, const fm_match *from, fm_matches *out) {
    fm_arena *arena = run->scope->arena;
    if (step->kind == FM_STEP_CONDITION) return add_if_holds(run, from, step->condition, out);
    if (!fm_is_container(from->value)) return true;
    if (step->any_depth)
        add_descendants(arena, from, step, out);
    else if (step->kind == FM_STEP_CHILD)
        add_child(arena, from, &step->child, out);
    else if (step->kind == FM_STEP_LISTED)
        add_listed(arena, from, step, out);
    else
        add_range(arena, from, 0, -1, out);
    return true;
}

/* A search under a match covers the matches below it. Searching those again would repeat values, more
 * often with each `//`. */
static void keep_outermost(fm_arena *arena, fm_matches *matches) {
    fm_arena_mark mark = fm_arena_save(arena);
    fm_mark marks = {0};
    for (size_t i = 0; i < matches->count; i++)
        fm_mark_match(arena, &marks, matches->items[i])->note = matches;
    size_t count = 0;
    for (size_t i = 0; i < matches->count; i++)
        if (!fm_mark_has_note_above(&marks, matches->items[i])) matches->items[count++] = matches->items[i];
    matches->count = count;
    fm_arena_rewind(arena, mark);
}

static bool select_from(fm_run *run, const fm_path *path, const fm_match *start, fm_matches *matches) {
    fm_arena *arena = run->scope->arena;
    if (!path->steps.count) FM_ARENA_PUSH(arena, *matches, start);
    fm_matches from = {&start, 1, 1};
    bool may_nest = false;
    for (size_t i = 0; i < path->steps.count && from.count; i++) {
        const fm_path_step *step = &path->steps.items[i];
        if (step->any_depth && may_nest) keep_outermost(arena, &from);
        may_nest |= step->any_depth;
        fm_matches next = {0}, *out = i + 1 < path->steps.count ? &next : matches;
        for (size_t j = 0; j < from.count; j++)
            if (!take_step(run, step, from.items[j], out)) return false;
        from = next;
    }
    return true;
}

bool fm_run_path(const fm_path *path, const fm_scope *scope, const fm_value *root, fm_matches *matches) {
    fm_match *start = fm_arena_alloc(scope->arena, sizeof *start);
    *start = (fm_match){.value = root};
    fm_run run = fm_run_start(scope);
    return select_from(&run, path, start, matches);
}

/* NULL above the record. */
static const fm_match *climb(const fm_run *run, const fm_match *current, size_t levels) {
    if (levels == FM_CLIMB_TO_ROOT) return &run->root;
    for (; current && levels; levels--)
        current = current->parent;
    return current;
}

bool fm_evaluate_matches(fm_run *run, const fm_path *path, const fm_match *current, fm_matches *matches) {
    const fm_match *start = climb(run, current, path->climb);
    run->may_have_missed = true;
    return !start || select_from(run, path, start, matches);
}

static bool select_values(fm_run *run, const fm_path *path, const fm_match *current, fm_values *values) {
    const fm_match *start = climb(run, current, path->climb);
    if (!start || path->place) {
        values->items = start ? fm_place_get(path, start->value) : NULL;
        values->count = values->items != NULL;
        return true;
    }
    fm_matches matches = {0};
    if (!select_from(run, path, start, &matches)) return false;
    fm_value *items = FM_ARENA_ARRAY(run->scope->arena, fm_value, matches.count);
    for (size_t i = 0; i < matches.count; i++)
        items[i] = *matches.items[i]->value;
    values->items = items;
    values->count = matches.count;
    return true;
}

/* The one way from a record into an expression, so no function meets a binary value. */
static bool evaluate_path(fm_run *run, const fm_path *path, const fm_match *current, fm_values *values) {
    if (!select_values(run, path, current, values)) return false;
    run->may_have_missed |= !values->count || !path->place;
    if (!run->scope->has_no_binary)
        values->items = fm_avro_all_spelled(run->scope->arena, values->items, values->count);
    return true;
}

/* For a missing /n+1, which would otherwise be a silent null. */
static bool check_unspaced(fm_run *run, const fm_term *term, const fm_match *current) {
    fm_values operand;
    if (!evaluate_path(run, &term->unspaced->operand, current, &operand)) return false;
    if (!operand.count || operand.items->kind != FM_NUMBER) return true;
    return fm_fail_at(run->scope->error, FM_E_MISSING_FIELD, fm_term_path_text(term),
                      "%.*s is missing; write %s to compute, or %s for a field that may be missing",
                      FM_STR_ARG(term->source), term->unspaced->sum, term->unspaced->quoted);
}

static bool evaluate_or_null(fm_run *run, const fm_term *term, const fm_match *current, fm_values *values) {
    if (!fm_evaluate(run, term, current, values)) return false;
    if (!values->count) *values = (fm_values){.items = &null_value, .count = 1};
    return true;
}

bool fm_evaluate_related(fm_run *run, const fm_values *left, unsigned relations, const fm_values *right) {
    return fm_any_related(run->scope->arena, &run->kept, left, relations, right);
}

bool fm_evaluate_match(fm_run *run, const fm_term *term, const fm_match *current, const fm_values *subjects,
                       fm_regex_mode mode, bool *matches) {
    *matches = false;
    if (term->regex) return fm_any_matches(term->regex, subjects, matches, run->scope);
    fm_value pattern;
    if (!fm_evaluate_single(run, term->operands.items[1], current, &pattern)) return false;
    fm_str text = fm_scalar_bytes(run->scope->arena, &pattern);
    if (!text.data) return true;
    fm_regex *regex = fm_regex_new(text, mode, run->scope->error);
    bool ok = regex && fm_any_matches(regex, subjects, matches, run->scope);
    fm_regex_free(regex);
    return ok;
}

static bool test_comparison(fm_run *run, const fm_term *term, const fm_match *current, bool *holds) {
    fm_values left, right;
    if (!evaluate_or_null(run, term->operands.items[0], current, &left)) return false;
    if (term->kind == FM_TERM_MATCH)
        return fm_evaluate_match(run, term, current, &left, FM_REGEX_WHOLE, holds);
    *holds = false;
    for (size_t i = 1; i < term->operands.count && !*holds; i++) {
        if (!evaluate_or_null(run, term->operands.items[i], current, &right)) return false;
        *holds = fm_evaluate_related(run, &left, term->relations, &right);
    }
    return true;
}

static bool test_logic(fm_run *run, const fm_term *term, const fm_match *current, bool *holds) {
    bool decisive = term->kind == FM_TERM_OR;
    *holds = !decisive;
    for (size_t i = 0; i < term->operands.count && *holds != decisive; i++)
        if (!evaluate_test(run, term->operands.items[i], current, holds)) return false;
    if (term->kind == FM_TERM_NOT) *holds = !*holds;
    return true;
}

static bool evaluate_number(fm_run *run, const fm_term *chain, size_t position, const fm_match *current,
                            fm_value *value) {
    return fm_evaluate_single(run, chain->operands.items[position], current, value) &&
           (value->kind == FM_NUMBER || value->kind == FM_NULL ||
            fm_arithmetic_refuse_operand(run->scope, chain, position, value));
}

static bool evaluate_arithmetic(fm_run *run, const fm_term *chain, const fm_match *current,
                                fm_value *result) {
    if (!evaluate_number(run, chain, 0, current, result)) return false;
    for (size_t i = 1; i < chain->operands.count; i++) {
        fm_value right;
        if (!evaluate_number(run, chain, i, current, &right)) return false;
        size_t before = fm_run_uncounted(run);
        if (!fm_arithmetic_apply(run->scope, chain, chain->operands.items[i], result,
                                 (fm_operator)chain->operators.items[i - 1], &right, result) ||
            !fm_run_count_computed(run, before, result))
            return false;
    }
    return true;
}

static bool evaluate_call(fm_run *run, const fm_term *term, const fm_match *current, fm_values *values) {
    values->computed = fm_null();
    fm_call call = {run, run->scope, term, current, run->scope->arena, &(bool){false}};
    size_t before = fm_run_uncounted(run);
    if (!term->function->call(&call, &values->computed) ||
        !fm_run_count_computed(run, before, &values->computed))
        return false;
    if (term->gives_several) {
        values->items = values->computed.items;
        values->count = values->computed.length;
    }
    return true;
}

static bool evaluate_anew(fm_run *run, const fm_term *term, const fm_match *current, fm_values *values) {
    *values = (fm_values){.items = &values->computed, .count = 1, .computed = fm_bool(false)};
    switch (term->kind) {
    case FM_TERM_LITERAL: values->items = &term->literal; return true;
    case FM_TERM_PATH:
        return evaluate_path(run, term->path, current, values) &&
               (values->count || !term->unspaced || check_unspaced(run, term, current));
    case FM_TERM_ARITHMETIC: return evaluate_arithmetic(run, term, current, &values->computed);
    case FM_TERM_CALL: return evaluate_call(run, term, current, values);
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
    return term->shared || (term->shared_by_matches && run->has_many_matches)
               ? evaluate_shared(run, term, current, values)
               : evaluate_anew(run, term, current, values);
}

bool fm_values_single(const fm_scope *scope, const fm_term *term, const fm_values *values, fm_value *value) {
    if (values->count > 1)
        return fm_fail_at(scope->error, FM_E_INVALID_VALUE, fm_term_path_text(term),
                          "%.*s selects %zu values where one is needed", FM_STR_ARG(term->source),
                          values->count);
    *value = values->count ? values->items[0] : fm_null();
    return true;
}

static __attribute__((noinline)) bool evaluate_one_of_any(fm_run *run, const fm_term *term,
                                                          const fm_match *current, fm_value *value) {
    fm_values values;
    return fm_evaluate(run, term, current, &values) && fm_values_single(run->scope, term, &values, value);
}

/* Most arguments are a literal or a field of the record, which need no list of values. */
bool fm_evaluate_single(fm_run *run, const fm_term *term, const fm_match *current, fm_value *value) {
    const fm_value *found = term->kind == FM_TERM_LITERAL ? &term->literal : NULL;
    if (term->kind == FM_TERM_PATH && term->path->place && term->path->climb == FM_CLIMB_TO_ROOT &&
        run->scope->has_no_binary && !term->shared && !run->has_many_matches)
        found = fm_place_get(term->path, run->root.value);
    if (!found) return evaluate_one_of_any(run, term, current, value);
    *value = *found;
    return true;
}

static bool evaluate_test(fm_run *run, const fm_term *term, const fm_match *current, bool *holds) {
    fm_value value;
    if (!fm_evaluate_single(run, term, current, &value)) return false;
    *holds = value.kind == FM_BOOL && value.boolean;
    return true;
}

bool fm_run_term(const fm_term *term, const fm_scope *scope, const fm_match *current, fm_values *values) {
    fm_run run = fm_run_start(scope);
    return fm_evaluate(&run, term, current ? current : &run.root, values);
}
