/* /n+1 is a name, but whoever wrote it may have meant /n + 1. */
#pragma once

#include "core/expr/syntax.h"

typedef struct fm_unspaced {
    fm_path operand;          /* The place before the operator. */
    const char *sum, *quoted; /* How each meaning is written. */
} fm_unspaced;

/* NULL unless `path`, which was parsed from `source`, reads as arithmetic without its white space. */
const fm_unspaced *fm_unspaced_find(fm_arena *arena, const fm_path *path, fm_str source);
