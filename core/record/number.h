/* Exact arithmetic on numbers spelled as in JSON. */
#pragma once

#include "core/record/rounding.h"
#include "core/record/value.h"

/* Whether `text` is a JSON number. The functions below take only such text. */
bool fm_number_valid(fm_str text);
/* Below, at or above zero, by exact decimal value, for any exponent. */
int fm_number_compare(fm_str a, fm_str b);
/* Appends one JSON spelling for each value: the digits without leading or trailing zeros, then the
 * exponent unless it is zero. 1.0 gives 1, 120 gives 12e1, -0 gives 0. Stored, so it may never change. */
void fm_number_canonical(fm_str number, fm_buffer *out);

/* False unless the value is a whole number in range; 2.0 and 2e3 are. */
bool fm_number_to_int64(fm_str number, int64_t *result);
/* False unless the nearest double or float has the same value in its shortest text, or when printed to as
 * many significant digits: 17 at most, or 9 for a float. */
bool fm_number_to_double(fm_str number, double *result);
bool fm_number_to_float(fm_str number, float *result);
/* The nearest double, which is infinite past the largest. */
double fm_number_nearest_double(fm_str number);
float fm_number_nearest_float(fm_str number);
/* The shortest text that reads back as the same finite number. */
fm_value fm_number_from_double(fm_arena *arena, double number);
fm_value fm_number_from_float(fm_arena *arena, float number);

/* The most digits that a sum or a decimal is written out to: 1e999999999 + 1 must not fill the memory. */
enum { FM_NUMBER_MAX_DIGITS = 10000 };

/* The same value without an exponent, keeping its scale: 1.50e1 gives 15.0. False past the most digits. */
bool fm_number_without_exponent(fm_arena *arena, fm_str number, fm_value *result);
/* The exact sum at the larger scale: 0.10 + 0.2 is 0.30. False past the most digits. */
bool fm_number_add(fm_arena *arena, fm_str a, fm_str b, fm_value *sum);
/* The exact product, at the number's scale. False past the most digits. */
bool fm_number_times(fm_arena *arena, fm_str number, int64_t factor, fm_value *product);

/* The digits after the point, once it is written without an exponent. */
int64_t fm_number_scale(fm_str number);
/* Whether it has at most so many digits before the point. */
bool fm_number_whole_digits_fit(fm_str number, int64_t max_digits);
/* With exactly `scale` digits after the point. Down is towards zero. False if it has more and may not be
 * rounded, or past the most digits. */
bool fm_number_rescale(fm_arena *arena, fm_str number, int scale, fm_rounding rounding, fm_value *result);
/* The number times ten to the power of `shift`, as the integer at or below it and the rest. False past 36
 * digits. */
bool fm_number_floor(fm_str number, int shift, __int128 *floor, fm_rest *rest);
/* `unscaled` divided by ten to the power of `scale`. */
fm_value fm_number_from_unscaled(fm_arena *arena, __int128 unscaled, int scale);
