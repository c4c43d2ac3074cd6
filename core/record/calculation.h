/* Exact sums, products and quotients of numbers spelled as in JSON. A result has no exponent and no type.
 * Each function is false if an operand or the result has more than FM_NUMBER_MAX_DIGITS, written out. */
#pragma once

#include "core/record/number.h"

typedef enum {
    FM_ADD = '+',
    FM_SUBTRACT = '-',
    FM_MULTIPLY = '*',
    FM_DIVIDE = '/',
    FM_REMAINDER = '%',
    FM_DIVIDE_WHOLE = '\\', /* Truncates. */
} fm_operator;

typedef enum { FM_HALF_AWAY_FROM_ZERO, FM_FLOOR, FM_CEILING } fm_direction;

static inline bool fm_operator_divides(fm_operator operation) {
    return operation == FM_DIVIDE || operation == FM_REMAINDER || operation == FM_DIVIDE_WHOLE;
}

/* A divisor is not zero. A quotient that never ends gets 15 significant digits, or all before its point. */
bool fm_calculate(fm_arena *arena, fm_str left, fm_operator operation, fm_str right, fm_value *result);
/* Of those values that are numbers. */
bool fm_calculate_sum(fm_arena *arena, const fm_value *values, size_t count, fm_value *sum);
/* To exactly so many digits after the point; -2 rounds to hundreds. */
bool fm_calculate_rounded(fm_arena *arena, fm_str number, int64_t digits, fm_direction direction,
                          fm_value *result);
