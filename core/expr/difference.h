/* Where two trees differ, as a reader of their JSON would see it: order and a number's spelling count. */
#pragma once

#include "core/expr/path.h"

typedef enum { FM_FIELD_ADDED, FM_FIELD_REMOVED, FM_VALUE_CHANGED, FM_FIELDS_REORDERED } fm_difference_kind;

typedef struct {
    fm_difference_kind kind;
    const char *path;
    const fm_value *before, *after; /* NULL on the side that lacks it. */
} fm_difference;

typedef FM_VECTOR(fm_difference) fm_differences;

/* The outermost differences, in the arena. */
fm_differences fm_differences_between(fm_arena *arena, const fm_value *before, const fm_value *after);
