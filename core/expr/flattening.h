/* What can be told about a path before any record arrives. */
#pragma once

#include "core/expr/path.h"

/* What a flatten stage does to one of its sources, in every record. */
typedef struct {
    const fm_path *source;
    const fm_path *target; /* NULL in place. Otherwise the source is removed. */
    const fm_path *const *excluded;
    size_t excluded_count;
    fm_str separator;
    bool keeps_lists, brackets, gathers;
    int64_t max_depth; /* 0 for none. */
} fm_flattening;

/* If `path` can select nothing afterwards, gives the path that selects what it did before, with the first
 * item for each wildcard. Otherwise, and in doubt, NULL. */
const char *fm_path_after_flattening(fm_arena *arena, const fm_path *path, const fm_flattening *flattening);
/* False only if neither path can select what the other does, or anything inside that. */
bool fm_paths_may_overlap(const fm_path *a, const fm_path *b);
