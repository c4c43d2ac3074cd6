/* What becomes of digits that there is no room for. */
#pragma once

#include <stdbool.h>

typedef enum { FM_ROUND_NEVER, FM_ROUND_HALF_EVEN, FM_ROUND_DOWN } fm_rounding;

/* How much was left off, against one unit of the last digit kept. */
typedef enum { FM_REST_NONE, FM_REST_BELOW_HALF, FM_REST_HALF, FM_REST_ABOVE_HALF } fm_rest;

/* Whether the last digit kept goes up by one. */
static inline bool fm_rounds_up(fm_rounding rounding, fm_rest rest, bool is_odd) {
    return rounding == FM_ROUND_HALF_EVEN && (rest == FM_REST_ABOVE_HALF || (rest == FM_REST_HALF && is_odd));
}
