#include "core/expr/difference.h"

#include "core/record/map_builder.h"

typedef struct {
    fm_arena *arena;
    fm_differences found;
} comparison;

static void compare(comparison *state, const fm_match *before, const fm_match *after);

static void note(comparison *state, fm_difference_kind kind, const fm_match *before, const fm_match *after) {
    fm_difference difference = {kind, fm_match_text(state->arena, after ? after : before),
                                before ? before->value : NULL, after ? after->value : NULL};
    FM_ARENA_PUSH(state->arena, state->found, difference);
}

static fm_match child(const fm_match *parent, size_t position) {
    return (fm_match){fm_child(parent->value, position), parent, position};
}

static void compare_lists(comparison *state, const fm_match *before, const fm_match *after) {
    size_t old_length = before->value->length, new_length = after->value->length;
    for (size_t i = 0; i < FM_MAX(old_length, new_length); i++) {
        fm_match old_item = i < old_length ? child(before, i) : (fm_match){0};
        fm_match new_item = i < new_length ? child(after, i) : (fm_match){0};
        if (i >= old_length)
            note(state, FM_FIELD_ADDED, NULL, &new_item);
        else if (i >= new_length)
            note(state, FM_FIELD_REMOVED, &old_item, NULL);
        else
            compare(state, &old_item, &new_item);
    }
}

static void compare_maps(comparison *state, const fm_match *before, const fm_match *after) {
    const fm_value *old_map = before->value, *new_map = after->value;
    /* The values' lengths stand for positions in the new map. */
    fm_map_builder positions = fm_map_builder_start(state->arena, new_map->length);
    for (uint32_t i = 0; i < new_map->length; i++)
        fm_map_builder_add(&positions, new_map->fields[i].name, (fm_value){.length = i});
    bool *was_there = fm_arena_zeroed(state->arena, new_map->length * sizeof(bool)), reordered = false;
    for (size_t i = 0, previous = 0; i < old_map->length; i++) {
        fm_match old_field = child(before, i);
        const fm_value *position = fm_map_builder_find(&positions, old_map->fields[i].name);
        if (!position) {
            note(state, FM_FIELD_REMOVED, &old_field, NULL);
            continue;
        }
        fm_match new_field = child(after, position->length);
        compare(state, &old_field, &new_field);
        was_there[new_field.position] = true;
        reordered |= new_field.position < previous;
        previous = new_field.position;
    }
    for (size_t i = 0; i < new_map->length; i++) {
        fm_match new_field = child(after, i);
        if (!was_there[i]) note(state, FM_FIELD_ADDED, NULL, &new_field);
    }
    if (reordered) note(state, FM_FIELDS_REORDERED, before, after);
}

static bool same_scalar(const fm_value *a, const fm_value *b) {
    if (a->kind != b->kind) return false;
    if (a->kind == FM_BOOL) return a->boolean == b->boolean;
    return a->kind == FM_NULL || fm_str_equal(fm_text(a), fm_text(b));
}

static void compare(comparison *state, const fm_match *before, const fm_match *after) {
    const fm_value *a = before->value, *b = after->value;
    /* Stages share what they leave alone. */
    if (fm_is_container(a) && a->kind == b->kind && a->length == b->length && a->items == b->items) return;
    if (a->kind == FM_MAP && b->kind == FM_MAP)
        compare_maps(state, before, after);
    else if (a->kind == FM_LIST && b->kind == FM_LIST)
        compare_lists(state, before, after);
    else if (!same_scalar(a, b))
        note(state, FM_VALUE_CHANGED, before, after);
}

fm_differences fm_differences_between(fm_arena *arena, const fm_value *before, const fm_value *after) {
    comparison state = {.arena = arena};
    compare(&state, &(fm_match){.value = before}, &(fm_match){.value = after});
    return state.found;
}
