/* One step from a container to one child: a name or an index. */
#pragma once

#include "core/record/value.h"

typedef struct {
    fm_str name;   /* Selects in a map. Absent in `[0]`. */
    bool is_index; /* Selects in a list. `/0` does both. */
    int64_t index; /* Counts from the end if negative. */
} fm_place_step;

/* Where a step leads in a value: false if nowhere. */
bool fm_place_step_find(const fm_place_step *step, const fm_value *value, size_t *position);
