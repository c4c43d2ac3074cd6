/* Binary floating point to and from decimal text, from the C++ library: C has no shortest form, and its
 * conversions follow the locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { FM_FLOAT_TEXT_BYTES = 32 };

/* The fewest digits that read back as the same finite number, such as -1.5e+02. Returns the length. */
size_t fm_double_write(double number, char text[FM_FLOAT_TEXT_BYTES]);
size_t fm_float_write(float number, char text[FM_FLOAT_TEXT_BYTES]);
/* Rounded to so many significant digits, from 1 to 17. */
size_t fm_double_write_digits(double number, int digits, char text[FM_FLOAT_TEXT_BYTES]);
/* The nearest number; false if the value is too large or too small to have one. */
bool fm_double_read(const char *text, size_t length, double *number);
bool fm_float_read(const char *text, size_t length, float *number);

#ifdef __cplusplus
}
#endif
