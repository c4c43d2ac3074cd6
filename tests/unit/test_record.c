/* core/record: numbers, times, text, memory and maps. */
#include "core/base/base64.h"
#include "core/base/table.h"
#include "core/codec/json/json.h"
#include "core/record/equality.h"
#include "core/record/iso_time.h"
#include "core/record/map_builder.h"
#include "core/record/number.h"
#include "tests/unit/support/test.h"

static fm_arena arena;

static int clean_up(void **state __attribute__((unused))) {
    fm_arena_free(&arena);
    return 0;
}

static fm_value parsed(const char *json) {
    fm_value value;
    fm_error error;
    assert_true(fm_json_read(&arena, fm_str_of(json), FM_MAX_DEPTH, &value, &error));
    return value;
}

TEST(numbers_compare_by_exact_value) {
    /* Ascending rows of equal numbers. */
    static const char *const rows[][3] = {
        {"-1e400", "-10e399", "-0.1E401"},
        {"-1.5", "-15e-1", "-1.50"},
        {"0", "-0", "0.0e99"},
        {"1e-400", "0.1e-399", "10e-401"},
        {"9007199254740992", "9007199254740992.0", "9.007199254740992e15"},
        {"9007199254740993", "9007199254740993.0", "9.007199254740993e+15"},
        {"1e99999999999999999999", "10e99999999999999999998", "1.0e99999999999999999999"}};
    for (size_t a = 0; a < 3 * FM_COUNT(rows); a++)
        for (size_t b = 0; b < 3 * FM_COUNT(rows); b++) {
            fm_str left = fm_str_of(rows[a / 3][a % 3]), right = fm_str_of(rows[b / 3][b % 3]);
            int order = fm_number_compare(left, right);
            assert_int_equal(order < 0, a / 3 < b / 3);
            assert_int_equal(order > 0, a / 3 > b / 3);
        }
}

TEST(the_stored_spelling_of_a_number_is_fixed) {
    static const char *const cases[][2] = {{"1.0", "1"}, {"120", "12e1"}, {"-0.0", "0"}, {"-0.050", "-5e-2"}};
    for (size_t i = 0; i < FM_COUNT(cases); i++) {
        fm_buffer text = {0};
        fm_number_canonical(fm_str_of(cases[i][0]), &text);
        assert_text(fm_buffer_text(&text), cases[i][1]);
        fm_buffer_free(&text);
    }
}

TEST(sums_are_exact_and_bounded) {
    static const char *const cases[][3] = {{"0.10", "0.2", "0.30"},
                                           {"1", "-1.00", "0.00"},
                                           {"-0.5", "0.25", "-0.25"},
                                           {"1e2", "1", "101"},
                                           {"9223372036854775807", "1", "9223372036854775808"}};
    fm_value sum;
    for (size_t i = 0; i < FM_COUNT(cases); i++) {
        assert_true(fm_number_add(&arena, fm_str_of(cases[i][0]), fm_str_of(cases[i][1]), &sum));
        assert_text(fm_text(&sum), cases[i][2]);
    }
    assert_false(fm_number_add(&arena, FM_STR("1e999999999"), FM_STR("1"), &sum));
}

TEST(a_number_converts_only_without_loss) {
    int64_t whole;
    assert_true(fm_number_to_int64(FM_STR("-9223372036854775808"), &whole) && whole == INT64_MIN);
    assert_true(fm_number_to_int64(FM_STR("2.50e2"), &whole) && whole == 250);
    assert_false(fm_number_to_int64(FM_STR("9223372036854775808"), &whole));
    assert_false(fm_number_to_int64(FM_STR("2.5"), &whole));
    double wide;
    assert_true(fm_number_to_double(FM_STR("19.990"), &wide) && wide == 19.99);
    assert_false(fm_number_to_double(FM_STR("9007199254740993"), &wide));
    assert_false(fm_number_to_double(FM_STR("1e400"), &wide));
    float narrow;
    assert_true(fm_number_to_float(FM_STR("0.1"), &narrow));
    assert_false(fm_number_to_float(FM_STR("16777217"), &narrow));
}

TEST(times_have_their_iso_text) {
    assert_text(fm_datetime_format(&arena, 1700000000123, FM_MILLIS, false), "2023-11-14T22:13:20.123Z");
    assert_text(fm_datetime_format(&arena, -1, FM_MICROS, true), "1969-12-31T23:59:59.999999");
    assert_text(fm_date_format(&arena, 11016), "2000-02-29");
    int64_t count;
    bool local;
    assert_true(fm_datetime_parse(FM_STR("1970-01-01 01:00:01+01:00"), FM_MILLIS, &count, &local));
    assert_true(count == 1000 && !local);
    assert_false(fm_datetime_parse(FM_STR("1970-01-01T00:00:00.0001Z"), FM_MILLIS, &count, &local));
    assert_false(fm_date_parse(FM_STR("1900-02-29"), &count));
    assert_false(fm_time_parse(FM_STR("25:00:00"), FM_MILLIS, &count));
}

TEST(every_timestamp_reads_back) {
    static const fm_time_unit units[] = {FM_MILLIS, FM_MICROS, FM_NANOS};
    static const int64_t edges[] = {INT64_MIN, INT64_MAX, 0};
    test_random random = {1};
    for (size_t i = 0; i < 3000; i++) {
        int64_t count = i < 9 ? edges[i / 3] : (int64_t)random.state / (1LL << test_below(&random, 40)), back;
        bool local;
        fm_str text = fm_datetime_format(&arena, count, units[i % 3], false);
        if (!fm_datetime_parse(text, units[i % 3], &back, &local) || back != count) fail_msg("%s", text.data);
    }
}

TEST(only_well_formed_utf8_is_valid) {
    assert_true(fm_utf8_valid(FM_STR("a\0\xC3\xA9\xF4\x8F\xBF\xBF")));
    static const char *const wrong[] = {"\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82", "\x80"};
    for (size_t i = 0; i < FM_COUNT(wrong); i++)
        assert_false(fm_utf8_valid(fm_str_of(wrong[i])));
    assert_text(fm_utf8_prefix(FM_STR("a\xE2\x82\xAC"), 3), "a");
}

TEST(base64_goes_both_ways) {
    static const char *const cases[][2] = {{"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"\xFB\xFF\xFE", "+//+"}};
    fm_str bytes;
    for (size_t i = 0; i < FM_COUNT(cases); i++) {
        assert_text(fm_base64_encode(&arena, fm_str_of(cases[i][0])), cases[i][1]);
        assert_true(fm_base64_decode(&arena, fm_str_of(cases[i][1]), &bytes));
        assert_text(bytes, cases[i][0]);
    }
    assert_false(fm_base64_decode(&arena, FM_STR("Zg"), &bytes));
    assert_false(fm_base64_decode(&arena, FM_STR("Z=g="), &bytes));
}

TEST(a_long_error_is_cut_between_characters) {
    fm_error error;
    fm_error_set(&error, FM_E_COLLISION, "\xE2\x82\xAC");
    for (int i = 0; i < 12; i++)
        fm_error_set(&error, error.code, "%s%s", error.message, error.message);
    assert_true(fm_utf8_valid(fm_str_of(error.message)));
    assert_string_equal(error.message + strlen(error.message) - 3, "...");
}

TEST(rewinding_keeps_what_came_before_the_mark) {
    fm_str kept = fm_arena_copy(&arena, FM_STR("kept"));
    fm_arena_mark mark = fm_arena_save(&arena);
    for (size_t size = 1; size < 1 << 22; size *= 3)
        memset(fm_arena_alloc(&arena, size), 'x', size);
    fm_arena_rewind(&arena, mark);
    assert_ptr_equal(fm_arena_save(&arena).next, mark.next);
    assert_text(kept, "kept");
}

TEST(a_map_builder_finds_repeated_names_at_any_width) {
    fm_map_builder map = fm_map_builder_start(&arena, 1);
    for (int i = 0; i < 2000; i++) {
        assert_null(fm_map_builder_add(&map, fm_arena_printf(&arena, "%d", i), fm_integer(&arena, i)));
        fm_str earlier = fm_arena_printf(&arena, "%d", i / 2);
        assert_text(fm_text(fm_map_builder_add(&map, earlier, fm_null())), earlier.data);
    }
    assert_int_equal(fm_map_builder_finish(&map).length, 2000);
}

TEST(a_table_agrees_with_an_array) {
    enum { KEYS = 300 };
    fm_str keys[KEYS];
    void *model[KEYS] = {0};
    for (int i = 0; i < KEYS; i++)
        keys[i] = fm_arena_printf(&arena, "%d", i);
    fm_table table = {0};
    test_random random = {2};
    for (int step = 0; step < 20000; step++) {
        size_t i = test_below(&random, KEYS);
        assert_ptr_equal(fm_table_get(&table, keys[i]), model[i]);
        if (test_below(&random, 2)) {
            model[i] = &keys[step % KEYS];
            fm_table_put(&table, keys[i], model[i]);
        } else {
            assert_ptr_equal(fm_table_remove(&table, keys[i]), model[i]);
            model[i] = NULL;
        }
    }
    fm_table_free(&table);
}

TEST(values_are_equal_exactly_when_their_stored_keys_are) {
    fm_value one = parsed("{\"a\":1,\"b\":[2.0]}"), other = parsed("{\"b\":[2],\"a\":1.0}");
    assert_true(fm_value_equal(&arena, &one, &other));
    test_random random = {3};
    for (int i = 0; i < 5000; i++) {
        fm_value a = test_random_value(&random, &arena, 1), b = test_random_value(&random, &arena, 1);
        fm_buffer left = {0}, right = {0};
        fm_value_canonical(&arena, &a, &left);
        fm_value_canonical(&arena, &b, &right);
        assert_int_equal(fm_value_equal(&arena, &a, &b),
                         fm_str_equal(fm_buffer_text(&left), fm_buffer_text(&right)));
        fm_buffer_free(&left);
        fm_buffer_free(&right);
    }
}

TEST(min_and_max_evaluate_each_argument_once) {
    int64_t clock = 0;
    assert_int_equal(FM_MAX(0, 1 - clock++), 1);
    assert_int_equal(FM_MIN(clock++, FM_MAX(clock, 9)), 1);
    assert_int_equal(clock, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_compare_by_exact_value),
        cmocka_unit_test(the_stored_spelling_of_a_number_is_fixed),
        cmocka_unit_test(sums_are_exact_and_bounded),
        cmocka_unit_test(a_number_converts_only_without_loss),
        cmocka_unit_test(times_have_their_iso_text),
        cmocka_unit_test(every_timestamp_reads_back),
        cmocka_unit_test(only_well_formed_utf8_is_valid),
        cmocka_unit_test(min_and_max_evaluate_each_argument_once),
        cmocka_unit_test(base64_goes_both_ways),
        cmocka_unit_test(a_long_error_is_cut_between_characters),
        cmocka_unit_test(rewinding_keeps_what_came_before_the_mark),
        cmocka_unit_test(a_map_builder_finds_repeated_names_at_any_width),
        cmocka_unit_test(a_table_agrees_with_an_array),
        cmocka_unit_test(values_are_equal_exactly_when_their_stored_keys_are),
    };
    return cmocka_run_group_tests(tests, NULL, clean_up);
}
