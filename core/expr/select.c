#include "core/expr/evaluate.h"
#include "core/expr/overlay.h"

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

static void add_listed(fm_arena *arena, const fm_match *parent, const fm_step *step, fm_matches *out) {
    for (size_t i = 0; i < step->selectors.count; i++) {
        const fm_selector *selector = &step->selectors.items[i];
        if (!selector->is_range)
            add_child(arena, parent, &selector->first, out);
        else if (parent->value->kind == FM_LIST)
            add_range(arena, parent, selector->first.index, selector->last, out);
    }
}

static void add_descendants(fm_arena *arena, const fm_match *parent, const fm_step *step, fm_matches *out) {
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
    size_t kept = run->kept;
    bool holds;
    if (!fm_evaluate_test(run, condition, candidate, &holds)) return false;
    if (run->kept == kept) fm_arena_rewind(arena, mark);
    if (holds) FM_ARENA_PUSH(arena, *out, candidate);
    return true;
}

static bool take_step(fm_run *run, const fm_step *step, const fm_match *from, fm_matches *out) {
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
    fm_overlay overlay = {0};
    for (size_t i = 0; i < matches->count; i++) {
        fm_overlay *place = fm_overlay_reach(arena, &overlay, matches->items[i]);
        if (place) place->mark = matches->items[i];
    }
    size_t count = 0;
    for (size_t i = 0; i < matches->count; i++)
        if (fm_overlay_reach(arena, &overlay, matches->items[i])) matches->items[count++] = matches->items[i];
    matches->count = count;
    fm_arena_rewind(arena, mark);
}

bool fm_select_from(fm_run *run, const fm_path *path, const fm_match *start, fm_matches *matches) {
    fm_arena *arena = run->scope->arena;
    if (!path->steps.count) FM_ARENA_PUSH(arena, *matches, start);
    fm_matches from = {&start, 1, 1};
    bool may_nest = false;
    for (size_t i = 0; i < path->steps.count && from.count; i++) {
        const fm_step *step = &path->steps.items[i];
        if (step->any_depth && may_nest) keep_outermost(arena, &from);
        may_nest |= step->any_depth;
        fm_matches next = {0}, *out = i + 1 < path->steps.count ? &next : matches;
        for (size_t j = 0; j < from.count; j++)
            if (!take_step(run, step, from.items[j], out)) return false;
        from = next;
    }
    return true;
}

bool fm_path_select(const fm_path *path, const fm_scope *scope, const fm_value *root, fm_matches *matches) {
    fm_match *start = fm_arena_alloc(scope->arena, sizeof *start);
    *start = (fm_match){.value = root};
    fm_match record = {.value = scope->record};
    return fm_select_from(&(fm_run){.scope = scope, .root = &record}, path, start, matches);
}
