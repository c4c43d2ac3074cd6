/* Private to this folder: marks on places of a tree. Trees share their parts and two matches may lead to
 * one place, so only the positions on the way tell where a match is. */
#pragma once

#include "core/expr/path.h"

/* The root starts from {0}. */
typedef struct fm_overlay {
    const void *mark;
    struct fm_overlay *children; /* One for each of the value's; NULL if nothing below is marked. */
} fm_overlay;

/* The node for the match's place; NULL if a place above it is marked. */
fm_overlay *fm_overlay_reach(fm_arena *arena, fm_overlay *root, const fm_match *match);
