/* Notes on some of a record's values, in a tree of the same shape. They go by position, since one value
 * may be shared between several places. */
#pragma once

#include "core/expr/path.h"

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

/* For reading: a child's mark, or a blank one. */
static inline fm_mark fm_mark_at(const fm_mark *mark, size_t position) {
    return mark->children ? mark->children[position] : (fm_mark){0};
}
