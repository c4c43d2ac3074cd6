/* Makes one map of flat fields: gathers those from lists, and settles collisions. */
#pragma once

#include "core/stage/flatten/walk.h"

/* A map that flat fields join, and where it is. */
typedef struct {
    const fm_value *map;
    const char *path;
    bool is_source;
} fm_flat_target;

/* The source's flat fields as one map, after the target's own if there is a target. */
bool fm_flat_map(const fm_flat_style *style, fm_on_collision on_collision, fm_flat_source source,
                 const fm_flat_target *target, const fm_step *step, size_t *budget, fm_value *map);
