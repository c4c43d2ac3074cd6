/* Decimals between JSON numbers and Avro's big-endian two's complement. */
#pragma once

#include "core/record/value.h"

/* The number with exactly `scale` places. False if it has more than FM_NUMBER_MAX_DIGITS digits. */
bool fm_decimal_read(fm_arena *arena, fm_str bytes, int32_t scale, fm_value *number);
/* Whether these are the bytes that fm_decimal_write gives for their number. */
bool fm_decimal_is_shortest(fm_str bytes);
/* The fewest bytes that hold the number at that scale. False if it is finer, or has more digits than
 * `precision`. */
bool fm_decimal_write(fm_arena *arena, fm_str number, int32_t scale, size_t precision, fm_str *bytes);
/* The scale that a number is spelled with: 2 for 1.50, and -3 for 1e3. */
bool fm_decimal_scale(fm_str number, int32_t *scale);
