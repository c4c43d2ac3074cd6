#include "core/codec/avro/decimal.h"

#include <gmp.h>

#include "core/record/number.h"

/* So many digits fit an int64_t, and so many bytes hold the most digits. */
enum { SMALL_DIGITS = 18, MAX_BYTES = FM_NUMBER_MAX_DIGITS * 10 / 24 };

static fm_str without_sign_extension(fm_str bytes) {
    while (bytes.length > 1 && (signed char)bytes.data[0] == (signed char)bytes.data[1] >> 7)
        bytes = (fm_str){bytes.data + 1, bytes.length - 1};
    return bytes;
}

static fm_str small_integer(fm_arena *arena, fm_str bytes) {
    uint64_t bits = bytes.length && (signed char)bytes.data[0] < 0 ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.length; i++)
        bits = bits << 8 | (unsigned char)bytes.data[i];
    fm_value integer = fm_integer(arena, (int64_t)bits);
    return fm_text(&integer);
}

static fm_str large_integer(fm_arena *arena, fm_str bytes) {
    mpz_t integer, range;
    mpz_inits(integer, range, NULL);
    mpz_import(integer, bytes.length, 1, 1, 1, 0, bytes.data);
    if ((signed char)bytes.data[0] < 0) mpz_setbit(range, 8 * bytes.length);
    mpz_sub(integer, integer, range);
    fm_str text = fm_str_of(mpz_get_str(fm_arena_alloc(arena, mpz_sizeinbase(integer, 10) + 2), 10, integer));
    mpz_clears(integer, range, NULL);
    return text;
}

static fm_str with_point(fm_arena *arena, fm_str integer, size_t places) {
    bool negative = integer.data[0] == '-';
    size_t digits = integer.length - negative, length = negative + FM_MAX(digits, places + 1) + 1;
    char *text = fm_arena_alloc(arena, length), *at = text + length;
    for (size_t i = 0; at > text + negative; i++) {
        if (i == places) *--at = '.';
        *--at = (char)(i < digits ? integer.data[integer.length - 1 - i] : '0');
    }
    if (negative) *text = '-';
    return (fm_str){text, length};
}

bool fm_decimal_is_shortest(fm_str bytes) {
    return bytes.length && without_sign_extension(bytes).length == bytes.length;
}

bool fm_decimal_read(fm_arena *arena, fm_str bytes, int32_t scale, fm_value *number) {
    bytes = without_sign_extension(bytes);
    if (bytes.length > MAX_BYTES) return false;
    fm_str text = bytes.length <= sizeof(int64_t) ? small_integer(arena, bytes) : large_integer(arena, bytes);
    if (text.length - (text.data[0] == '-') > FM_NUMBER_MAX_DIGITS) return false;
    if (scale < 0 || scale > FM_NUMBER_MAX_DIGITS)
        text = fm_arena_printf(arena, "%.*se%lld", FM_STR_ARG(text), -(long long)scale);
    else if (scale)
        text = with_point(arena, text, (size_t)scale);
    *number = fm_number(text);
    return true;
}

bool fm_decimal_scale(fm_str number, int32_t *scale) {
    const char *at = number.data, *end = at + number.length, *point = NULL;
    for (; at < end && (*at | 0x20) != 'e'; at++)
        if (*at == '.') point = at;
    int64_t places = point ? at - point - 1 : 0, exponent = 0;
    if (at < end) {
        at += at[1] == '+' ? 2 : 1;
        if (!fm_str_to_int64((fm_str){at, (size_t)(end - at)}, &exponent)) return false;
    }
    return !__builtin_sub_overflow(places, exponent, scale);
}

static fm_str small_bytes(fm_arena *arena, fm_str digits, bool negative) {
    uint64_t bits = 0;
    for (size_t i = 0; i < digits.length; i++)
        bits = 10 * bits + (uint64_t)(digits.data[i] - '0');
    uint64_t *bytes = fm_arena_alloc(arena, sizeof *bytes);
    *bytes = __builtin_bswap64(negative ? -bits : bits);
    return (fm_str){(char *)bytes, sizeof *bytes};
}

static fm_str large_bytes(fm_arena *arena, fm_str digits, bool negative) {
    mpz_t integer;
    mpz_init_set_str(integer, fm_arena_copy(arena, digits).data, 10);
    size_t length = mpz_sizeinbase(integer, 256) + 1;
    if (negative) mpz_neg(integer, integer);
    mpz_fdiv_r_2exp(integer, integer, 8 * length);
    char *bytes = fm_arena_zeroed(arena, length);
    mpz_export(bytes + length - mpz_sizeinbase(integer, 256), NULL, 1, 1, 1, 0, integer);
    mpz_clear(integer);
    return (fm_str){bytes, length};
}

bool fm_decimal_write(fm_arena *arena, fm_str number, int32_t scale, size_t precision, fm_str *bytes) {
    int32_t spelled;
    if (!fm_decimal_scale(number, &spelled)) return false;
    int64_t zeros = (int64_t)scale - spelled; /* To add, or to take away. */
    char *digits = fm_arena_alloc(arena, number.length);
    size_t count = 0;
    for (size_t i = 0; i < number.length && (number.data[i] | 0x20) != 'e'; i++)
        if (number.data[i] > '0' || (count && number.data[i] == '0')) digits[count++] = number.data[i];
    for (; count && zeros < 0; zeros++)
        if (digits[--count] != '0') return false;
    if (count && count + (uint64_t)zeros > FM_MIN(precision, FM_NUMBER_MAX_DIGITS)) return false;
    if (count && zeros) {
        digits = fm_arena_enlarge(arena, digits, count, count + (size_t)zeros);
        memset(digits + count, '0', (size_t)zeros);
        count += (size_t)zeros;
    }
    *bytes = without_sign_extension((count <= SMALL_DIGITS ? small_bytes : large_bytes)(
        arena, (fm_str){digits, count}, *number.data == '-'));
    return true;
}
