#include "core/expr/flattening.h"

#include <inttypes.h>

#include "core/expr/syntax.h"

/* Whether the step selects one field of a map, and nothing in a list. */
static bool is_name(const fm_path_step *step) {
    return step->kind == FM_STEP_CHILD && !step->any_depth && !step->child.is_index;
}

/* The first step from `index` on that leads to a child, or NULL. A condition stays where it is. */
static const fm_path_step *next_step(const fm_path *path, size_t *index) {
    while (*index < path->steps.count) {
        const fm_path_step *step = &path->steps.items[(*index)++];
        if (step->kind != FM_STEP_CONDITION) return step;
    }
    return NULL;
}

bool fm_paths_may_overlap(const fm_path *a, const fm_path *b) {
    for (size_t i = 0, j = 0;;) {
        const fm_path_step *left = next_step(a, &i), *right = next_step(b, &j);
        if (!left || !right || left->any_depth || right->any_depth) return true;
        if (is_name(left) && is_name(right) && !fm_str_equal(left->child.name, right->child.name))
            return false;
    }
}

/* Whether the path can only lead through values that `source` selects. `*index` gets its next step. An index
 * in the source does not count, since a later stage may move the items. */
static bool passes_through(const fm_path *path, const fm_path *source, size_t *index) {
    for (size_t i = 0; i < source->steps.count; i++) {
        const fm_path_step *outer = &source->steps.items[i], *own = next_step(path, index);
        if (!own || own->any_depth || outer->any_depth) return false;
        if (outer->kind != FM_STEP_ALL &&
            !(is_name(outer) && is_name(own) && fm_str_equal(outer->child.name, own->child.name)))
            return false;
    }
    return true;
}

static bool may_be_flat_name_of(const fm_path *excluded, fm_str name, fm_str separator) {
    for (size_t i = 0; i < excluded->steps.count; i++) {
        const fm_path_step *step = &excluded->steps.items[i];
        if (!is_name(step)) return true;
        for (const fm_str *text = (fm_str[]){i ? separator : FM_STR(""), step->child.name, {0}}; text->data;
             text++) {
            if (!fm_str_starts_with(name, *text)) return false;
            name = (fm_str){name.data + text->length, name.length - text->length};
        }
    }
    return !name.length || !excluded->steps.count;
}

static int64_t max_parts(fm_str name, fm_str separator) {
    int64_t parts = 1;
    for (size_t i = 0; i < name.length; i++)
        parts +=
            name.data[i] == '[' || fm_str_starts_with((fm_str){name.data + i, name.length - i}, separator);
    return parts;
}

/* Whether the flat field `name` may hold a container in which `step` selects something. */
static bool may_stay_whole(const fm_flattening *how, fm_str name, const fm_path_step *step) {
    if ((how->keeps_lists || how->gathers) && !is_name(step)) return true;
    if (how->max_depth && (how->gathers || max_parts(name, how->separator) >= how->max_depth)) return true;
    for (size_t i = 0; i < how->excluded_count; i++)
        if (may_be_flat_name_of(how->excluded[i], name, how->separator)) return true;
    return false;
}

static void add_part(fm_buffer *name, const fm_flattening *how, const fm_path_step *step) {
    bool is_child = step->kind == FM_STEP_CHILD;
    int64_t index = is_child && step->child.index > 0 ? step->child.index : 0;
    fm_str key = is_child                ? step->child.name
                 : step->selectors.count ? step->selectors.items[0].first.name
                                         : (fm_str){0};
    if (key.data)
        fm_buffer_printf(name, "%.*s%.*s", FM_STR_ARG(name->length ? how->separator : FM_STR("")),
                         FM_STR_ARG(key));
    else if (how->gathers)
        fm_buffer_add(name, how->brackets ? FM_STR("[]") : FM_STR(""));
    else if (how->brackets)
        fm_buffer_printf(name, "[%" PRId64 "]", index);
    else
        fm_buffer_printf(name, "%.*s%" PRId64, FM_STR_ARG(name->length ? how->separator : FM_STR("")), index);
}

/* `start` is the path's first step below the source. */
static const char *respell(fm_arena *arena, const fm_path *path, size_t start, const fm_flattening *how) {
    fm_buffer name = {0};
    size_t rest = start, next = start;
    for (const fm_path_step *step; (step = next_step(path, &next)); rest = next) {
        bool stops =
            how->gathers ? name.length && how->max_depth : may_stay_whole(how, fm_buffer_text(&name), step);
        if (rest > start && stops) break;
        add_part(&name, how, step);
    }
    fm_path flat = {.climb = FM_CLIMB_TO_ROOT};
    const fm_path *parent = how->target ? how->target : path;
    for (size_t i = 0; i < (how->target ? how->target->steps.count : start); i++)
        FM_ARENA_PUSH(arena, flat.steps, parent->steps.items[i]);
    FM_ARENA_PUSH(arena, flat.steps,
                  (fm_path_step){.child.name = fm_arena_copy(arena, fm_buffer_text(&name))});
    for (size_t i = rest; i < path->steps.count; i++)
        FM_ARENA_PUSH(arena, flat.steps, path->steps.items[i]);
    fm_buffer_free(&name);
    return fm_path_spell(arena, &flat);
}

/* Whether it looks into a field of the flat map, which starts at step `index`, that can hold nothing. */
static bool goes_too_deep(const fm_path *path, size_t index, const fm_flattening *how) {
    const fm_path_step *field = next_step(path, &index), *inner = next_step(path, &index);
    return inner && is_name(field) && !may_stay_whole(how, field->child.name, inner);
}

/* Whether the source is gone, and the target's fields do not take its place. */
static bool leads_to_removed(const fm_path *path, size_t index, const fm_flattening *how) {
    const fm_path_step *inner = next_step(path, &index);
    if (!inner || how->excluded_count || (how->keeps_lists && !is_name(inner))) return false;
    if (!fm_paths_may_overlap(path, how->target)) return true;
    return !how->target->steps.count && how->source->steps.count == 1 && goes_too_deep(path, 0, how);
}

const char *fm_path_after_flattening(fm_arena *arena, const fm_path *path, const fm_flattening *flattening) {
    size_t start = 0;
    bool misses = passes_through(path, flattening->source, &start) &&
                  (flattening->target ? leads_to_removed : goes_too_deep)(path, start, flattening);
    return misses ? respell(arena, path, start, flattening) : NULL;
}
