#include "core/expr/overlay.h"

fm_overlay *fm_overlay_reach(fm_arena *arena, fm_overlay *root, const fm_match *match) {
    if (!match->parent) return root;
    fm_overlay *parent = fm_overlay_reach(arena, root, match->parent);
    if (!parent || parent->mark) return NULL;
    if (!parent->children)
        parent->children = fm_arena_zeroed(arena, match->parent->value->length * sizeof(fm_overlay));
    return &parent->children[match->position];
}
