/* A selected value and the way to it. */
#pragma once

#include "core/record/value.h"

typedef struct fm_match {
    const fm_value *value;
    const struct fm_match *parent; /* NULL at the root. */
    size_t position;               /* In the parent. */
} fm_match;

typedef FM_VECTOR(const fm_match *) fm_matches;
