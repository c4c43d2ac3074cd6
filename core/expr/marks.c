#include "core/expr/marks.h"

fm_mark *fm_mark_child(fm_arena *arena, fm_mark *mark, const fm_value *container, size_t position) {
    if (!mark->children) mark->children = fm_arena_zeroed(arena, container->length * sizeof *mark);
    return &mark->children[position];
}

fm_mark *fm_mark_match(fm_arena *arena, fm_mark *root, const fm_match *match) {
    if (!match->parent) return root;
    fm_mark *parent = fm_mark_match(arena, root, match->parent);
    return fm_mark_child(arena, parent, match->parent->value, match->position);
}

fm_mark *fm_mark_steps(fm_arena *arena, fm_mark *mark, const fm_value **value, const fm_place_step *steps,
                       size_t count) {
    for (size_t i = 0, position; i < count; i++) {
        mark->is_parent = true;
        if (!fm_place_step_find(&steps[i], *value, &position)) return NULL;
        mark = fm_mark_child(arena, mark, *value, position);
        *value = fm_child(*value, position);
    }
    return mark;
}

/* NULL if a parent has a note. */
static const fm_mark *reach(const fm_mark *root, const fm_match *match) {
    if (!match->parent) return root;
    const fm_mark *parent = reach(root, match->parent);
    return parent && !parent->note ? &parent->children[match->position] : NULL;
}

bool fm_mark_has_note_above(const fm_mark *root, const fm_match *match) {
    return !reach(root, match);
}
