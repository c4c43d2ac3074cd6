#include "core/record/number.h"

#include <float.h>
#include <gmp.h>
#include <math.h>

#include "core/record/digits.h"
#include "core/record/float_text.h"

/* So many digits fit an int64_t, with room for a sum of two. */
enum { SMALL_DIGITS = 18 };

/* A number's text, taken apart. Its value is 0.DIGITS times ten to the power of `point + exponent`. */
typedef struct {
    bool negative;
    fm_str head, tail; /* DIGITS, without leading or trailing zeros, on either side of the decimal point. */
    int64_t point;
    int64_t places;       /* Digits written after the point. */
    int64_t exponent;     /* Clamped if it is huge, which keeps it outside every range that matters. */
    fm_str huge_exponent; /* Its digits, if it has more than SMALL_DIGITS. */
} decimal;

static fm_str take_digits(const char **at, const char *end) {
    const char *start = *at, *next = start;
    while (next < end && *next >= '0' && *next <= '9')
        next++;
    *at = next;
    return (fm_str){start, (size_t)(next - start)};
}

static bool take(const char **at, const char *end, char wanted) {
    if (*at == end || **at != wanted) return false;
    ++*at;
    return true;
}

static fm_str without_leading_zeros(fm_str digits) {
    while (digits.length && digits.data[0] == '0')
        digits = (fm_str){digits.data + 1, digits.length - 1};
    return digits;
}

static fm_str without_trailing_zeros(fm_str digits) {
    while (digits.length && digits.data[digits.length - 1] == '0')
        digits.length--;
    return digits;
}

bool fm_number_valid(fm_str text) {
    if (!text.length) return false;
    const char *at = text.data, *end = at + text.length;
    take(&at, end, '-');
    if (!take(&at, end, '0') && !take_digits(&at, end).length) return false;
    if (take(&at, end, '.') && !take_digits(&at, end).length) return false;
    if (!take(&at, end, 'e') && !take(&at, end, 'E')) return at == end;
    if (!take(&at, end, '-')) take(&at, end, '+');
    return take_digits(&at, end).length && at == end;
}

static void take_exponent(decimal *number, const char *at, const char *end) {
    bool negative = take(&at, end, '-');
    take(&at, end, '+');
    fm_str digits = without_leading_zeros(take_digits(&at, end));
    if (digits.length > SMALL_DIGITS) {
        number->huge_exponent = digits;
        number->exponent = INT64_MAX / 4;
    } else {
        for (size_t i = 0; i < digits.length; i++)
            number->exponent = 10 * number->exponent + (digits.data[i] - '0');
    }
    if (negative) number->exponent = -number->exponent;
}

static decimal take_apart(fm_str text) {
    const char *at = text.data, *end = at + text.length;
    decimal number = {.negative = take(&at, end, '-')};
    fm_str whole = without_leading_zeros(take_digits(&at, end));
    take(&at, end, '.');
    fm_str fraction = take_digits(&at, end);
    if (at < end) take_exponent(&number, at + 1, end);
    number.places = (int64_t)fraction.length;
    if (!whole.length) fraction = without_leading_zeros(fraction);
    number.point = (int64_t)(whole.length + fraction.length) - number.places;
    number.tail = without_trailing_zeros(fraction);
    number.head = number.tail.length ? whole : without_trailing_zeros(whole);
    return number;
}

static int64_t digit_count(const decimal *number) {
    return (int64_t)(number->head.length + number->tail.length);
}

/* Zeros surround the digits on both sides. */
static char digit_at(const decimal *number, int64_t position) {
    if (position < 0 || position >= digit_count(number)) return '0';
    size_t at = (size_t)position;
    return *(at < number->head.length ? &number->head.data[at]
                                      : &number->tail.data[at - number->head.length]);
}

static int sign(const decimal *number) {
    return !digit_count(number) ? 0 : number->negative ? -1 : 1;
}

/* How many of the digits stand before the point once the exponent is applied. */
static int64_t magnitude(const decimal *number) {
    return digit_count(number) ? number->point + number->exponent : 0;
}

static void init_exact_magnitude(mpz_t result, const decimal *number) {
    mpz_t point;
    mpz_init_set_si(point, number->point);
    mpz_init_set_si(result, number->exponent);
    if (number->huge_exponent.length) {
        fm_buffer digits = {0};
        fm_buffer_printf(&digits, "%s%.*s", number->exponent < 0 ? "-" : "",
                         FM_STR_ARG(number->huge_exponent));
        mpz_set_str(result, digits.data, 10);
        fm_buffer_free(&digits);
    }
    mpz_add(result, result, point);
    mpz_clear(point);
}

static int compare_magnitudes(const decimal *a, const decimal *b) {
    if (!a->huge_exponent.length && !b->huge_exponent.length)
        return (magnitude(a) > magnitude(b)) - (magnitude(a) < magnitude(b));
    mpz_t left, right;
    init_exact_magnitude(left, a);
    init_exact_magnitude(right, b);
    int order = mpz_cmp(left, right);
    mpz_clears(left, right, NULL);
    return (order > 0) - (order < 0);
}

static int compare(const decimal *a, const decimal *b) {
    if (sign(a) != sign(b) || !sign(a)) return sign(a) - sign(b);
    int order = compare_magnitudes(a, b);
    for (int64_t i = 0; !order && i < FM_MAX(digit_count(a), digit_count(b)); i++)
        order = digit_at(a, i) - digit_at(b, i);
    return sign(a) * order;
}

int fm_number_compare(fm_str a, fm_str b) {
    decimal left = take_apart(a), right = take_apart(b);
    return compare(&left, &right);
}

/* Writes at most 20 bytes and returns their end. */
static char *write_integer(char *out, int64_t number) {
    if (number < 0) *out++ = '-';
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    char *end = out + 1;
    for (uint64_t higher = rest; higher >= 10; higher /= 10)
        end++;
    for (char *at = end; at > out; rest /= 10)
        *--at = (char)('0' + rest % 10);
    return end;
}

static void add_huge_exponent(const decimal *number, fm_buffer *out) {
    mpz_t exponent;
    init_exact_magnitude(exponent, number);
    mpz_sub_ui(exponent, exponent, (unsigned long)digit_count(number));
    fm_buffer_add_byte(out, 'e');
    out->length +=
        strlen(mpz_get_str(fm_buffer_reserve(out, mpz_sizeinbase(exponent, 10) + 2), 10, exponent));
    mpz_clear(exponent);
}

void fm_number_canonical(fm_str text, fm_buffer *out) {
    decimal number = take_apart(text);
    if (sign(&number) <= 0) fm_buffer_add_byte(out, sign(&number) ? '-' : '0');
    if (!sign(&number)) return;
    fm_buffer_add(out, number.head);
    fm_buffer_add(out, number.tail);
    int64_t exponent = magnitude(&number) - digit_count(&number);
    if (number.huge_exponent.length) {
        add_huge_exponent(&number, out);
    } else if (exponent) {
        fm_buffer_add_byte(out, 'e');
        char *start = fm_buffer_reserve(out, 20);
        out->length += (size_t)(write_integer(start, exponent) - start);
    }
}

/* The first `count` digits with the number's sign. */
static bool leading_integer(const decimal *number, int64_t count, int64_t *result) {
    if (count > SMALL_DIGITS + 1) return false;
    uint64_t value = 0;
    for (int64_t i = 0; i < count; i++)
        value = 10 * value + (uint64_t)(digit_at(number, i) - '0');
    if (value > (uint64_t)INT64_MAX + number->negative) return false;
    *result = (int64_t)(number->negative ? -value : value);
    return true;
}

bool fm_number_to_int64(fm_str text, int64_t *result) {
    if (fm_str_to_int64(text, result)) return true;
    decimal number = take_apart(text);
    return magnitude(&number) >= digit_count(&number) && leading_integer(&number, magnitude(&number), result);
}

/* For prices and the like. The digits and the power of ten are both exact, so their quotient is the nearest
 * double. */
static bool read_short_decimal(fm_str text, double *result) {
    static const double powers[DBL_DIG] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                           1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    if (text.length > DBL_DIG) return false;
    bool negative = text.data[0] == '-';
    int64_t digits = 0;
    size_t places = 0;
    for (size_t i = negative; i < text.length; i++) {
        unsigned digit = (unsigned)(text.data[i] - '0');
        if (digit <= 9)
            digits = 10 * digits + digit;
        else if (text.data[i] == '.')
            places = text.length - i - 1;
        else
            return false;
    }
    double size = (double)digits / powers[places];
    *result = negative ? -size : size;
    return true;
}

/* Whether `nearest`, printed to as many digits as `text` has, gives it back, as after C's %.17g. */
static bool prints_back(fm_str text, double nearest, int max_digits) {
    decimal number = take_apart(text);
    if (digit_count(&number) > max_digits) return false;
    char printed[FM_FLOAT_TEXT_BYTES];
    size_t length = fm_double_write_digits(nearest, (int)digit_count(&number), printed);
    return fm_number_compare(text, (fm_str){printed, length}) == 0;
}

bool fm_number_to_double(fm_str text, double *result) {
    if (read_short_decimal(text, result)) return true;
    if (!fm_double_read(text.data, text.length, result)) return false;
    /* So few digits always survive the round trip. */
    if (text.length <= DBL_DIG && isnormal(*result)) return true;
    char shortest[FM_FLOAT_TEXT_BYTES];
    return fm_number_compare(text, (fm_str){shortest, fm_double_write(*result, shortest)}) == 0 ||
           prints_back(text, *result, DBL_DECIMAL_DIG);
}

bool fm_number_to_float(fm_str text, float *result) {
    if (!fm_float_read(text.data, text.length, result)) return false;
    if (text.length <= FLT_DIG && isnormal(*result)) return true;
    char shortest[FM_FLOAT_TEXT_BYTES];
    return fm_number_compare(text, (fm_str){shortest, fm_float_write(*result, shortest)}) == 0 ||
           prints_back(text, *result, FLT_DECIMAL_DIG);
}

/* For a number that is too large or too small for a double or float. */
static double out_of_range(fm_str text) {
    decimal number = take_apart(text);
    return copysign(magnitude(&number) > 0 ? INFINITY : 0, sign(&number));
}

double fm_number_nearest_double(fm_str text) {
    double nearest;
    return fm_double_read(text.data, text.length, &nearest) ? nearest : out_of_range(text);
}

float fm_number_nearest_float(fm_str text) {
    float nearest;
    return fm_float_read(text.data, text.length, &nearest) ? nearest : (float)out_of_range(text);
}

/* Writes the sign and the digits with the point after `whole` of them, and returns the end. */
static char *write_plain(char *out, const decimal *number, int64_t whole, int64_t scale) {
    if (number->negative) *out++ = '-';
    if (whole <= 0) *out++ = '0';
    for (int64_t i = 0; i < whole; i++)
        *out++ = digit_at(number, i);
    if (scale > 0) *out++ = '.';
    for (int64_t i = 0; i < scale; i++)
        *out++ = digit_at(number, whole + i);
    return out;
}

/* Everyday sizes go without an exponent. Whole numbers do so only while their digits are exact, since
 * many readers take them for integers. */
static fm_value respell(fm_arena *arena, fm_str scientific) {
    decimal number = take_apart(scientific);
    bool plain = magnitude(&number) > -6 && magnitude(&number) <= DBL_DIG + 1;
    int64_t whole = plain ? magnitude(&number) : 1;
    char *text = fm_arena_alloc(arena, FM_FLOAT_TEXT_BYTES);
    char *end = write_plain(text, &number, whole, digit_count(&number) - whole);
    if (!plain) {
        *end++ = 'e';
        end = write_integer(end, magnitude(&number) - 1);
    }
    return fm_number((fm_str){text, (size_t)(end - text)});
}

fm_value fm_number_from_double(fm_arena *arena, double number) {
    char *start = fm_arena_alloc(arena, FM_DIGITS_ROOM), *end = fm_put_short_decimal(start, number);
    if (end) return fm_number((fm_str){start, (size_t)(end - start)});
    char text[FM_FLOAT_TEXT_BYTES];
    return respell(arena, (fm_str){text, fm_double_write(number, text)});
}

fm_value fm_number_from_float(fm_arena *arena, float number) {
    char text[FM_FLOAT_TEXT_BYTES];
    return respell(arena, (fm_str){text, fm_float_write(number, text)});
}

static int64_t scale_of(const decimal *number) {
    return FM_MAX(number->places - number->exponent, 0);
}

static bool fits_plain(int64_t whole, int64_t scale) {
    return FM_MAX(whole, 0) + scale <= FM_NUMBER_MAX_DIGITS;
}

static bool spell_plain(fm_arena *arena, const decimal *number, int64_t scale, fm_value *result) {
    int64_t whole = magnitude(number);
    if (!fits_plain(whole, scale)) return false;
    char *text = fm_arena_alloc(arena, (size_t)(FM_MAX(whole, 1) + scale + 2));
    *result = fm_number((fm_str){text, (size_t)(write_plain(text, number, whole, scale) - text)});
    return true;
}

bool fm_number_without_exponent(fm_arena *arena, fm_str text, fm_value *result) {
    if (text.length <= FM_NUMBER_MAX_DIGITS && !memchr(text.data, 'e', text.length) &&
        !memchr(text.data, 'E', text.length)) {
        *result = fm_number(text);
        return true;
    }
    decimal number = take_apart(text);
    return spell_plain(arena, &number, scale_of(&number), result);
}

static void init_unscaled(mpz_t result, fm_arena *arena, const decimal *number, int64_t scale) {
    int64_t count = magnitude(number) + scale;
    char *text = fm_arena_alloc(arena, (size_t)count + 3);
    *write_plain(text, number, count, 0) = '\0';
    mpz_init_set_str(result, text, 10);
}

static fm_str digits_of(fm_arena *arena, const mpz_t integer) {
    return fm_str_of(mpz_get_str(fm_arena_alloc(arena, mpz_sizeinbase(integer, 10) + 2), 10, integer));
}

static fm_str add_large(fm_arena *arena, const decimal *a, const decimal *b, int64_t scale) {
    mpz_t left, right;
    init_unscaled(left, arena, a, scale);
    init_unscaled(right, arena, b, scale);
    mpz_add(left, left, right);
    fm_str sum = digits_of(arena, left);
    mpz_clears(left, right, NULL);
    return sum;
}

bool fm_number_add(fm_arena *arena, fm_str a, fm_str b, fm_value *sum) {
    decimal left = take_apart(a), right = take_apart(b);
    int64_t scale = FM_MAX(scale_of(&left), scale_of(&right));
    if (!fits_plain(FM_MAX(magnitude(&left), magnitude(&right)), scale)) return false;
    char digits[20];
    int64_t small_left, small_right, small_sum;
    bool small = leading_integer(&left, magnitude(&left) + scale, &small_left) &&
                 leading_integer(&right, magnitude(&right) + scale, &small_right) &&
                 !__builtin_add_overflow(small_left, small_right, &small_sum);
    decimal total = take_apart(small ? (fm_str){digits, (size_t)(write_integer(digits, small_sum) - digits)}
                                     : add_large(arena, &left, &right, scale));
    total.exponent = -scale;
    return spell_plain(arena, &total, scale, sum);
}

bool fm_number_times(fm_arena *arena, fm_str text, int64_t factor, fm_value *product) {
    decimal number = take_apart(text);
    int64_t scale = scale_of(&number);
    if (!fits_plain(magnitude(&number), scale)) return false;
    mpz_t unscaled;
    init_unscaled(unscaled, arena, &number, scale);
    mpz_mul_si(unscaled, unscaled, factor);
    decimal total = take_apart(digits_of(arena, unscaled));
    mpz_clear(unscaled);
    total.exponent = -scale;
    return spell_plain(arena, &total, scale, product);
}

int64_t fm_number_scale(fm_str text) {
    decimal number = take_apart(text);
    return scale_of(&number);
}

bool fm_number_whole_digits_fit(fm_str text, int64_t max_digits) {
    decimal number = take_apart(text);
    return magnitude(&number) <= max_digits;
}

static fm_rest rest_after(const decimal *number, int64_t kept_digits) {
    if (!sign(number) || kept_digits >= digit_count(number)) return FM_REST_NONE;
    char next = digit_at(number, kept_digits);
    if (next == '5' && kept_digits + 1 == digit_count(number)) return FM_REST_HALF;
    return next < '5' ? FM_REST_BELOW_HALF : FM_REST_ABOVE_HALF;
}

bool fm_number_rescale(fm_arena *arena, fm_str text, int scale, fm_rounding rounding, fm_value *result) {
    decimal number = take_apart(text);
    int64_t kept_digits = magnitude(&number) + scale;
    fm_rest rest = rest_after(&number, kept_digits);
    bool negative = number.negative;
    if (!sign(&number) || kept_digits <= 0) number.negative = false; /* No decimal is minus zero. */
    if ((rest && rounding == FM_ROUND_NEVER) || !spell_plain(arena, &number, scale, result)) return false;
    if (!fm_rounds_up(rounding, rest, digit_at(&number, kept_digits - 1) & 1)) return true;
    fm_value unit = fm_number_from_unscaled(arena, negative ? -1 : 1, scale);
    return fm_number_add(arena, fm_text(result), fm_text(&unit), result);
}

bool fm_number_floor(fm_str text, int shift, __int128 *floor, fm_rest *rest) {
    decimal number = take_apart(text);
    int64_t kept_digits = magnitude(&number) + shift;
    if (kept_digits > (int64_t)2 * SMALL_DIGITS) return false;
    *floor = 0;
    for (int64_t i = 0; i < kept_digits; i++)
        *floor = 10 * *floor + (digit_at(&number, i) - '0');
    *rest = rest_after(&number, kept_digits);
    if (!number.negative) return true;
    *floor = -*floor - (*rest != FM_REST_NONE);
    if (*rest) *rest = FM_REST_BELOW_HALF + FM_REST_ABOVE_HALF - *rest;
    return true;
}

fm_value fm_number_from_unscaled(fm_arena *arena, __int128 unscaled, int scale) {
    size_t room = sizeof "-0." + 39 + (size_t)scale;
    char *end = (char *)fm_arena_alloc(arena, room) + room, *start = end;
    unsigned __int128 rest = unscaled < 0 ? -(unsigned __int128)unscaled : (unsigned __int128)unscaled;
    for (; rest > UINT64_MAX; rest /= 10) {
        *--start = (char)('0' + rest % 10);
        if (--scale == 0) *--start = '.';
    }
    uint64_t narrow = (uint64_t)rest; /* Far quicker to divide. */
    do {
        *--start = (char)('0' + narrow % 10);
        if (--scale == 0) *--start = '.';
    } while ((narrow /= 10) || scale >= 0);
    if (unscaled < 0) *--start = '-';
    return fm_number((fm_str){start, (size_t)(end - start)});
}
