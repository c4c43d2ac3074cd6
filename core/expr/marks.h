/* Notes on some of a record's values, in a tree of the same shape. They go by position, since one value
 * may be shared between several places. */
#pragma once

#include "core/expr/match.h"
#include "core/expr/place_step.h"

/* Start from {0}, which stands for the record. */
typedef struct fm_mark {
    struct fm_mark *children; /* One for each child, or NULL if no mark lies below. */
    void *note;               /* Set by the caller; NULL for none. */
    bool is_parent;           /* A place leads through this value, even if it ends nowhere. */
} fm_mark;

fm_mark *fm_mark_child(fm_arena *arena, fm_mark *mark, const fm_value *container, size_t position);
fm_mark *fm_mark_match(fm_arena *arena, fm_mark *root, const fm_match *match);
/* Follows the steps from `mark`, which stands for `*value`, and moves `*value` along. NULL if missing. */
fm_mark *fm_mark_steps(fm_arena *arena, fm_mark *mark, const fm_value **value, const fm_place_step *steps,
                       size_t count);

/* For a match that was marked: whether one of its parents has a note. */
bool fm_mark_has_note_above(const fm_mark *root, const fm_match *match);

/* A child's mark, or NULL if there is no note on or below it. `mark` may be NULL. */
static inline const fm_mark *fm_mark_below(const fm_mark *mark, size_t position) {
    const fm_mark *child = mark && mark->children ? &mark->children[position] : NULL;
    return child && (child->note || child->children) ? child : NULL;
}

/* For reading: a child's mark, or a blank one. */
static inline fm_mark fm_mark_at(const fm_mark *mark, size_t position) {
    return mark->children ? mark->children[position] : (fm_mark){0};
}
