/* The writers of numbers and times against libc. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "core/record/iso_time.h"
#include "core/record/number.h"
#include "tests/unit/support/test.h"

enum { ROUNDS = 20000 };

static int64_t any_size(test_random *random) {
    return (int64_t)test_below(random, UINT64_MAX) >> test_below(random, 64);
}

static void check_integer(fm_arena *arena, int64_t number) {
    fm_value value = fm_integer(arena, number);
    assert_text(fm_text(&value), fm_arena_printf(arena, "%" PRId64, number).data);
}

TEST(integers_are_written_as_printf_does) {
    test_random random = {1};
    fm_arena arena = {0};
    for (int i = 0; i < ROUNDS; i++)
        check_integer(&arena, any_size(&random));
    for (int64_t power = 1; power <= INT64_MAX / 10; power *= 10) {
        check_integer(&arena, 10 * power - 1);
        check_integer(&arena, -10 * power);
    }
    check_integer(&arena, INT64_MIN);
    fm_arena_free(&arena);
}

TEST(short_decimals_are_written_as_printf_does) {
    test_random random = {2};
    fm_arena arena = {0};
    for (int i = 0; i < ROUNDS; i++) {
        double number = (double)(any_size(&random) % 1000000000000000) / (i % 2 ? 10000 : 100);
        fm_value value = fm_number_from_double(&arena, number);
        assert_text(fm_text(&value), fm_arena_printf(&arena, "%.15g", number).data);
    }
    fm_arena_free(&arena);
}

TEST(times_are_written_as_gmtime_has_them) {
    static const fm_time_unit units[] = {FM_MILLIS, FM_MICROS, FM_NANOS};
    static const int64_t per_second[] = {1000, 1000000, 1000000000};
    test_random random = {3};
    fm_arena arena = {0};
    for (int i = 0; i < ROUNDS; i++) {
        int64_t count = any_size(&random), per = per_second[i % 3], fraction = (count % per + per) % per;
        time_t seconds = count / per - (count % per < 0);
        struct tm at;
        gmtime_r(&seconds, &at);
        int year = at.tm_year + 1900;
        fm_str expected = fm_arena_printf(&arena, "%s%04d-%02d-%02dT%02d:%02d:%02d.%0*" PRId64 "Z",
                                          year < 0      ? "-"
                                          : year > 9999 ? "+"
                                                        : "",
                                          abs(year), at.tm_mon + 1, at.tm_mday, at.tm_hour, at.tm_min,
                                          at.tm_sec, (int)units[i % 3], fraction);
        assert_text(fm_datetime_format(&arena, count, units[i % 3], false), expected.data);
    }
    fm_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(integers_are_written_as_printf_does),
                                       cmocka_unit_test(short_decimals_are_written_as_printf_does),
                                       cmocka_unit_test(times_are_written_as_gmtime_has_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
