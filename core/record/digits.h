/* Numbers to decimal digits, eight at a time. */
#pragma once

#include <math.h>

#include "core/base/str.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's low byte is its first digit");

/* What the writers below may touch, whatever they write. */
enum { FM_DIGITS_ROOM = 32 };

#define FM_ZERO_DIGITS 0x3030303030303030

/* The eight digits of a number below 10^8, as values from 0 to 9. Halves it three times, in all lanes at
 * once. */
static inline uint64_t fm_eight_digits(uint32_t number) {
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007F;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000F;
    return tens | (twos - 10 * tens) << 8;
}

/* These return the end of what they wrote. */

/* The first `count` of the digits. */
static inline char *fm_put_digits(char *out, uint64_t digits, size_t count) {
    digits |= FM_ZERO_DIGITS;
    memcpy(out, &digits, sizeof digits);
    return out + count;
}

/* The first `count` of the digits, less the zeros before the last of those. */
static inline char *fm_put_significant_digits(char *out, uint64_t digits, size_t count) {
    size_t zeros = (size_t)__builtin_ctzll(digits | 1ULL << 8 * (count - 1)) / 8;
    return fm_put_digits(out, digits >> 8 * zeros, count - zeros);
}

static inline char *fm_put_unsigned(char *out, uint64_t number) {
    const uint64_t word = 100000000;
    if (__builtin_expect(number < word, true))
        return fm_put_significant_digits(out, fm_eight_digits((uint32_t)number), 8);
    uint64_t high = number / word;
    if (high < word) {
        out = fm_put_significant_digits(out, fm_eight_digits((uint32_t)high), 8);
    } else {
        out = fm_put_significant_digits(out, fm_eight_digits((uint32_t)(high / word)), 8);
        out = fm_put_digits(out, fm_eight_digits((uint32_t)(high % word)), 8);
    }
    return fm_put_digits(out, fm_eight_digits((uint32_t)(number % word)), 8);
}

static inline char *fm_put_integer(char *out, int64_t number) {
    *out = '-';
    return fm_put_unsigned(out + (number < 0), number < 0 ? -(uint64_t)number : (uint64_t)number);
}

/* For prices and the like; NULL for other doubles. No two numbers of at most 15 digits share a double, so
 * one that reads back is the shortest. */
static inline char *fm_put_short_decimal(char *out, double number) {
    enum { PLACES = 4, UNITS = 10000 };
    double size = fabs(number);
    if (!(size < 1e11)) return NULL;
    int64_t units = (int64_t)(size * UNITS + 0.5);
    if ((double)units / UNITS != size) return NULL;
    *out = '-';
    out += signbit(number) != 0;
    bool is_small = units < (int64_t)UNITS * UNITS;
    uint64_t digits = fm_eight_digits((uint32_t)(is_small ? units : units % UNITS));
    out = is_small ? fm_put_significant_digits(out, digits, PLACES)
                   : fm_put_unsigned(out, (uint64_t)units / UNITS);
    uint64_t fraction = digits >> 8 * PLACES;
    if (!fraction) return out;
    *out = '.';
    return fm_put_digits(out + 1, fraction, 8 - (size_t)__builtin_clzll(fraction) / 8);
}
