/* Replaces and removes selected values. */
#pragma once

#include "core/expr/match.h"

typedef struct {
    const fm_match *at;
    bool remove; /* Otherwise replace. */
    fm_value value;
} fm_edit;

/* The tree after all edits, whose matches were selected under `root`, by any paths and in any order.
 * Each container on the way is copied once. An edit of a parent wins over those below it, and of two
 * at one place the last wins. Removing the root gives an empty map. */
fm_value fm_edit_apply(fm_arena *arena, const fm_value *root, const fm_edit *edits, size_t count);
