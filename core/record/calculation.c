/* A number is an integer divided by ten to the power of its scale. Short ones stay in machine words. */
#include "core/record/calculation.h"

#include <gmp.h>

enum { SMALL_DIGITS = 18, QUOTIENT_DIGITS = 15 };

typedef struct {
    int64_t unscaled;
    int scale;
} small_number;

typedef struct {
    mpz_t unscaled;
    int64_t scale;
} large_number;

static int64_t power_of_ten(int exponent) {
    int64_t power = 1;
    while (exponent-- > 0)
        power *= 10;
    return power;
}

static bool read_small(fm_str text, small_number *number) {
    bool negative = text.data[0] == '-';
    if (text.length - negative > SMALL_DIGITS) return false;
    *number = (small_number){0};
    for (size_t i = negative; i < text.length; i++) {
        unsigned digit = (unsigned)(text.data[i] - '0');
        if (digit <= 9)
            number->unscaled = 10 * number->unscaled + digit;
        else if (text.data[i] == '.')
            number->scale = (int)(text.length - i - 1);
        else
            return false;
    }
    if (negative) number->unscaled = -number->unscaled;
    return true;
}

/* Long division. False for a quotient that needs more room, or has too many digits from the start. */
static bool divide_small(fm_arena *arena, small_number left, small_number right, fm_value *result) {
    uint64_t dividend = (uint64_t)llabs(left.unscaled), divisor = (uint64_t)llabs(right.unscaled);
    assert(divisor);
    uint64_t other_factors = divisor >> __builtin_ctzll(divisor);
    while (other_factors % 5 == 0)
        other_factors /= 5;
    bool ends = dividend % other_factors == 0;
    uint64_t quotient = dividend / divisor, rest = dividend % divisor;
    uint64_t too_long = (uint64_t)power_of_ten(QUOTIENT_DIGITS);
    int scale = left.scale - right.scale;
    if (!ends && quotient >= too_long) return false;
    for (; scale < 0 || (ends ? rest != 0 : quotient < too_long / 10); scale++) {
        if (quotient >= UINT64_MAX / 100) return false;
        quotient = 10 * quotient + 10 * rest / divisor;
        rest = 10 * rest % divisor;
    }
    quotient += 2 * rest > divisor;
    for (; scale > 0 && (ends ? quotient % 10 == 0 : quotient == too_long); scale--)
        quotient /= 10;
    bool negative = (left.unscaled < 0) != (right.unscaled < 0);
    *result = fm_number_from_unscaled(arena, negative ? -(__int128)quotient : quotient, scale);
    return true;
}

static bool calculate_small(fm_arena *arena, small_number left, fm_operator operation, small_number right,
                            fm_value *result) {
    if (operation == FM_DIVIDE) return divide_small(arena, left, right, result);
    __int128 a = left.unscaled, b = right.unscaled;
    if (operation == FM_MULTIPLY) {
        *result = fm_number_from_unscaled(arena, a * b, left.scale + right.scale);
        return true;
    }
    int scale = FM_MAX(left.scale, right.scale);
    a *= power_of_ten(scale - left.scale);
    b *= power_of_ten(scale - right.scale);
    assert(b || !fm_operator_divides(operation));
    switch (operation) {
    case FM_ADD: *result = fm_number_from_unscaled(arena, a + b, scale); break;
    case FM_SUBTRACT: *result = fm_number_from_unscaled(arena, a - b, scale); break;
    case FM_REMAINDER: *result = fm_number_from_unscaled(arena, a % b, scale); break;
    case FM_DIVIDE_WHOLE: *result = fm_number_from_unscaled(arena, a / b, 0); break;
    default: abort();
    }
    return true;
}

static void append_zeros(mpz_t integer, int64_t count) {
    if (count <= 0 || !mpz_sgn(integer)) return;
    mpz_t power;
    mpz_init(power);
    mpz_ui_pow_ui(power, 10, (unsigned long)count);
    mpz_mul(integer, integer, power);
    mpz_clear(power);
}

static void raise_scale(large_number *number, int64_t scale) {
    append_zeros(number->unscaled, scale - number->scale);
    number->scale = FM_MAX(number->scale, scale);
}

/* The length is judged from the spelling, so that 1e999999999 costs nothing. */
static bool read_large(fm_arena *arena, fm_str text, large_number *number) {
    small_number small;
    if (read_small(text, &small)) {
        mpz_set_si(number->unscaled, small.unscaled);
        number->scale = small.scale;
        return true;
    }
    number->scale = fm_number_scale(text);
    if (number->scale > FM_NUMBER_MAX_DIGITS ||
        !fm_number_whole_digits_fit(text, FM_NUMBER_MAX_DIGITS - number->scale))
        return false;
    fm_arena_mark mark = fm_arena_save(arena);
    char *digits = (char *)fm_arena_copy(arena, text).data;
    char *end = digits + strcspn(digits, "eE"), *point = strchr(digits, '.');
    int64_t exponent = *end ? strtoll(end + 1, NULL, 10) : 0, places = point ? end - point - 1 : 0;
    *end = '\0';
    if (point) memmove(point, point + 1, (size_t)places + 1);
    mpz_set_str(number->unscaled, digits, 10);
    if (mpz_sgn(number->unscaled)) append_zeros(number->unscaled, number->scale - places + exponent);
    fm_arena_rewind(arena, mark);
    return true;
}

static bool spell_large(fm_arena *arena, const large_number *number, fm_value *result) {
    size_t scale = (size_t)number->scale, most = mpz_sizeinbase(number->unscaled, 10); /* Or one less. */
    if (scale > FM_NUMBER_MAX_DIGITS || most > FM_NUMBER_MAX_DIGITS + 1) return false;
    char *text = fm_arena_alloc(arena, FM_MAX(most, scale) + sizeof "-0.");
    char *digits = mpz_get_str(text, 10, number->unscaled) + (mpz_sgn(number->unscaled) < 0);
    size_t count = strlen(digits);
    if (count > FM_NUMBER_MAX_DIGITS) return false;
    if (count <= scale) {
        memmove(digits + scale + 1 - count, digits, count);
        memset(digits, '0', scale + 1 - count);
        count = scale + 1;
    }
    if (scale) {
        char *point = digits + count++ - scale;
        memmove(point + 1, point, scale);
        *point = '.';
    }
    *result = fm_number((fm_str){text, (size_t)(digits + count - text)});
    return true;
}

/* Leaves the nearest whole quotient in `dividend`; a half goes away from zero. */
static void divide_to_nearest(mpz_t dividend, const mpz_t divisor) {
    bool negative = mpz_sgn(dividend) != mpz_sgn(divisor);
    mpz_t rest;
    mpz_init(rest);
    mpz_tdiv_qr(dividend, rest, dividend, divisor);
    mpz_mul_2exp(rest, rest, 1);
    if (mpz_cmpabs(rest, divisor) >= 0) (negative ? mpz_sub_ui : mpz_add_ui)(dividend, dividend, 1);
    mpz_clear(rest);
}

/* The places that a fraction in lowest terms ends after, or -1 if it never ends. */
static int64_t places_to_end(const mpz_t denominator) {
    mpz_t rest, five;
    mpz_init(rest);
    mpz_init_set_ui(five, 5);
    mp_bitcnt_t twos = mpz_scan1(denominator, 0), fives = mpz_remove(rest, denominator, five);
    mpz_tdiv_q_2exp(rest, rest, twos);
    int64_t places = mpz_cmpabs_ui(rest, 1) == 0 ? (int64_t)FM_MAX(twos, fives) : -1;
    mpz_clears(rest, five, NULL);
    return places;
}

/* The places that give a quotient its significant digits. */
static int64_t places_to_round(const mpz_t dividend, const mpz_t divisor) {
    /* GMP's counts may be one too many, so this starts low. */
    int64_t places =
        QUOTIENT_DIGITS - 2 - (int64_t)mpz_sizeinbase(dividend, 10) + (int64_t)mpz_sizeinbase(divisor, 10);
    places = FM_MAX(places, 0);
    mpz_t shifted, enough;
    mpz_init_set(shifted, dividend);
    mpz_init_set(enough, divisor);
    append_zeros(shifted, places);
    append_zeros(enough, QUOTIENT_DIGITS - 1);
    for (; mpz_cmpabs(shifted, enough) < 0; places++)
        mpz_mul_ui(shifted, shifted, 10);
    mpz_clears(shifted, enough, NULL);
    return places;
}

/* Of two numbers of one scale. A quotient that never ends is never a tie, so any rule for halves serves. */
static bool divide_large(large_number *left, large_number *right) {
    mpz_t common;
    mpz_init(common);
    mpz_gcd(common, left->unscaled, right->unscaled);
    mpz_divexact(left->unscaled, left->unscaled, common);
    mpz_divexact(right->unscaled, right->unscaled, common);
    mpz_clear(common);
    int64_t exact = places_to_end(right->unscaled);
    left->scale = exact >= 0 ? exact : places_to_round(left->unscaled, right->unscaled);
    if (left->scale > FM_NUMBER_MAX_DIGITS) return false;
    append_zeros(left->unscaled, left->scale);
    divide_to_nearest(left->unscaled, right->unscaled);
    bool gained_digit = mpz_cmpabs_ui(left->unscaled, (unsigned long)power_of_ten(QUOTIENT_DIGITS)) == 0;
    if (gained_digit && left->scale) {
        mpz_divexact_ui(left->unscaled, left->unscaled, 10);
        left->scale--;
    }
    return true;
}

/* Leaves the result in `left`, and may change `right`. */
static bool calculate_large(large_number *left, fm_operator operation, large_number *right) {
    if (operation != FM_MULTIPLY) {
        raise_scale(left, right->scale);
        raise_scale(right, left->scale);
    }
    switch (operation) {
    case FM_ADD: mpz_add(left->unscaled, left->unscaled, right->unscaled); break;
    case FM_SUBTRACT: mpz_sub(left->unscaled, left->unscaled, right->unscaled); break;
    case FM_REMAINDER: mpz_tdiv_r(left->unscaled, left->unscaled, right->unscaled); break;
    case FM_DIVIDE: return divide_large(left, right);
    case FM_MULTIPLY:
        mpz_mul(left->unscaled, left->unscaled, right->unscaled);
        left->scale += right->scale;
        break;
    case FM_DIVIDE_WHOLE:
        mpz_tdiv_q(left->unscaled, left->unscaled, right->unscaled);
        left->scale = 0;
        break;
    }
    return true;
}

bool fm_calculate(fm_arena *arena, fm_str left, fm_operator operation, fm_str right, fm_value *result) {
    small_number small_left, small_right;
    if (read_small(left, &small_left) && read_small(right, &small_right) &&
        calculate_small(arena, small_left, operation, small_right, result))
        return true;
    large_number a, b;
    mpz_inits(a.unscaled, b.unscaled, NULL);
    bool fits = read_large(arena, left, &a) && read_large(arena, right, &b) &&
                calculate_large(&a, operation, &b) && spell_large(arena, &a, result);
    mpz_clears(a.unscaled, b.unscaled, NULL);
    return fits;
}

/* Numbers of like scale are added first, so that one long fraction does not lengthen every other number. */
bool fm_calculate_sum(fm_arena *arena, const fm_value *values, size_t count, fm_value *sum) {
    enum { SCALES_PER_TOTAL = 64 };
    large_number totals[FM_NUMBER_MAX_DIGITS / SCALES_PER_TOTAL + 1], next;
    size_t used = 1;
    totals[0].scale = 0;
    mpz_inits(totals[0].unscaled, next.unscaled, NULL);
    bool fits = true;
    for (size_t i = 0; i < count; i++) {
        if (values[i].kind != FM_NUMBER) continue;
        fits = read_large(arena, fm_text(&values[i]), &next);
        if (!fits) break;
        size_t own = (size_t)FM_MAX(next.scale, 0) / SCALES_PER_TOTAL;
        for (; used <= own; used++) {
            mpz_init(totals[used].unscaled);
            totals[used].scale = 0;
        }
        calculate_large(&totals[own], FM_ADD, &next);
    }
    for (size_t i = 1; i < used; i++) {
        calculate_large(&totals[0], FM_ADD, &totals[i]);
        mpz_clear(totals[i].unscaled);
    }
    fits = fits && spell_large(arena, &totals[0], sum);
    mpz_clears(totals[0].unscaled, next.unscaled, NULL);
    return fits;
}

static void round_large(large_number *number, int64_t digits, fm_direction direction) {
    raise_scale(number, digits);
    mpz_t unit;
    mpz_init(unit);
    mpz_ui_pow_ui(unit, 10, (unsigned long)(number->scale - digits));
    if (direction == FM_HALF_AWAY_FROM_ZERO)
        divide_to_nearest(number->unscaled, unit);
    else
        (direction == FM_FLOOR ? mpz_fdiv_q : mpz_cdiv_q)(number->unscaled, number->unscaled, unit);
    mpz_clear(unit);
    number->scale = digits;
    raise_scale(number, 0);
}

bool fm_calculate_rounded(fm_arena *arena, fm_str number, int64_t digits, fm_direction direction,
                          fm_value *result) {
    if (digits > FM_NUMBER_MAX_DIGITS || digits < -FM_NUMBER_MAX_DIGITS) return false;
    large_number large;
    mpz_init(large.unscaled);
    bool fits = read_large(arena, number, &large);
    if (fits) round_large(&large, digits, direction);
    fits = fits && spell_large(arena, &large, result);
    mpz_clear(large.unscaled);
    return fits;
}
