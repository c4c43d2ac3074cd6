/* core/path: selecting, writing, expressions and differences. */
#include "tests/unit/support/test.h"

#include "core/codec/json/json.h"
#include "core/expr/difference.h"
#include "core/expr/expression.h"

static const char RECORD[] = "{\"id\":7,\"a.b\":1,\"a\":{\"c\":null},\"x y\":{\"0\":\"zero\"},\"l[0]\":2,"
                             "\"l\":[{\"n\":1},{\"n\":2},{\"n\":3}]}";

static fm_arena arena;
static fm_error error;

static int clean_up(void **state __attribute__((unused))) {
    fm_arena_free(&arena);
    return 0;
}

static fm_value *parsed(const char *json) {
    fm_value *value = FM_ARENA_NEW(&arena, fm_value);
    assert_true(fm_json_read(&arena, fm_str_of(json), FM_MAX_DEPTH, value, &error));
    return value;
}

static fm_scope scope_of(const fm_value *record) {
    static const fm_header headers[] = {{{"h", 1}, {"old", 3}}, {{"h", 1}, {"new", 3}}};
    static const fm_message message = {.key = {"\xFF", 1},
                                       .headers = headers,
                                       .header_count = 2,
                                       .timestamp_ms = 5,
                                       .origin = {{"orders", 6}, 3, 42}};
    return (fm_scope){.arena = &arena, .record = record, .message = &message, .error = &error};
}

static const fm_path *path_of(const char *text) {
    const fm_path *path = fm_path_compile(&arena, fm_str_of(text), &error);
    if (!path) fail_msg("%s: %s", text, error.message);
    return path;
}

static fm_matches selected(const char *path, const fm_value *record) {
    fm_scope scope = scope_of(record);
    fm_matches matches = {0};
    assert_true(fm_path_select(path_of(path), &scope, record, &matches));
    return matches;
}

static fm_str places(const char *path) {
    fm_matches matches = selected(path, parsed(RECORD));
    fm_str text = FM_STR("");
    for (size_t i = 0; i < matches.count; i++)
        text = fm_arena_printf(&arena, "%s%s%s", text.data, i ? " " : "",
                               fm_match_text(&arena, matches.items[i]));
    return text;
}

/* The value as JSON, or the error's code. */
static fm_str evaluated(const char *text) {
    const fm_expression *expression = fm_expression_compile(&arena, fm_str_of(text), 0, &error);
    if (!expression) fail_msg("%s: %s", text, error.message);
    fm_scope scope = scope_of(parsed(RECORD));
    fm_value value;
    return fm_expression_value(expression, &scope, &value) ? fm_json_text(&arena, &value)
                                                           : fm_str_of(fm_code_name(error.code));
}

TEST(paths_select_in_the_order_asked_for) {
    static const char *const cases[][2] = {{"", "/"},
                                           {"a.b", "/a.b"},
                                           {"a/c", "/a/c"},
                                           {"l[0]", "/'l[0]'"},
                                           {"x y/0", "/'x y'/0"},
                                           {"/'x y'[0]", ""},
                                           {"/l/0", "/l[0]"},
                                           {"/l[-1]/n", "/l[2]/n"},
                                           {"/l[-4]", ""},
                                           {"/l[2,0]", "/l[2] /l[0]"},
                                           {"/l[1..9223372036854775807]", "/l[1] /l[2]"},
                                           {"/l[0..-2]", "/l[0] /l[1]"},
                                           {"/id/*", ""},
                                           {"//n", "/l[0]/n /l[1]/n /l[2]/n"},
                                           {"/l[*]/n[. > 2]", "/l[2]/n"},
                                           {"/l[*][./n == /a.b]", "/l[0]"},
                                           {"/a/c[../../id == 7]", "/a/c"}};
    for (size_t i = 0; i < FM_COUNT(cases); i++) {
        assert_text(places(cases[i][0]), cases[i][1]);
        assert_text(places(fm_path_text(path_of(cases[i][0]))), cases[i][1]);
    }
}

TEST(any_name_can_be_spelled_and_read_back) {
    static const char letters[] = "a0. '\"\\/[]*-\n";
    test_random random = {1};
    for (int i = 0; i < 3000; i++) {
        char name[4];
        fm_field field = {{name, test_below(&random, sizeof name + 1)}, fm_null()};
        for (size_t at = 0; at < sizeof name; at++)
            name[at] = letters[test_below(&random, sizeof letters - 1)];
        fm_value record = fm_map(&field, 1);
        const char *text = fm_match_text(&arena, selected("/*", &record).items[0]);
        if (fm_place_get(path_of(text), &record) != &field.value) fail_msg("%s", text);
    }
}

TEST(wrong_syntax_is_refused) {
    static const char *const paths[] = {"/a[", "/a[1..]", "/a b", "/'a", "/a/", "a//b", "/a/../b"};
    for (size_t i = 0; i < FM_COUNT(paths); i++)
        if (fm_path_compile(&arena, fm_str_of(paths[i]), &error)) fail_msg("%s", paths[i]);
    static const char *const expressions[] = {"",       "/a ==",     "(/a",        "/a in {1",   "nope(1)",
                                              "trim()", "/a =~ '('", "/a == word", "groupSize()"};
    for (size_t i = 0; i < FM_COUNT(expressions); i++)
        if (fm_expression_compile(&arena, fm_str_of(expressions[i]), 0, &error))
            fail_msg("%s", expressions[i]);
}

TEST(nesting_is_refused_before_the_stack_ends) {
    static const char *const openings[] = {"(", "not ", "trim(", "/a["};
    for (size_t i = 0; i < FM_COUNT(openings); i++) {
        fm_buffer text = {0};
        for (int depth = 0; depth < 200000; depth++)
            fm_buffer_add(&text, fm_str_of(openings[i]));
        assert_null(fm_expression_compile(&arena, fm_buffer_text(&text), 0, &error));
        fm_buffer_free(&text);
    }
}

TEST(expressions_give_their_values) {
    static const char *const cases[][2] = {
        {"true or true and false", "true"},
        {"not false and false", "false"},
        {"/absent < 1 or /absent >= 1", "false"},
        {"/l[*]/n not in {3, 4}", "false"},
        {"'ab' =~ 'a|ab'", "true"},
        {"9007199254740993 > 9007199254740992", "true"},
        {"length('\xC3\xA9')", "1"},
        {"trim(/absent)", "null"},
        {"/l[*]/n", "invalid_value"},
        {"trim(/a)", "wrong_type"},
        {"arrayOf(key(), header('h'))", "[\"/w==\",\"new\"]"},
        {"join(' ', topic(), partition(), offset(), timestamp())", "\"orders 3 42 5\""}};
    for (size_t i = 0; i < FM_COUNT(cases); i++)
        assert_text(evaluated(cases[i][0]), cases[i][1]);
}

TEST(a_pattern_that_runs_away_is_stopped) {
    assert_text(evaluated("'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab' =~ '(a+)+[^b]'"),
                "limit_exceeded");
}

TEST(writing_makes_parents_and_leaves_the_original) {
    const fm_value *original = parsed("{\"a\":null,\"l\":[1]}");
    fm_value record = *original;
    assert_true(fm_place_set(path_of("/a/b/c"), &arena, &record, fm_bool(true), &error));
    assert_true(fm_place_set(path_of("/l[-1]"), &arena, &record, fm_null(), &error));
    assert_false(fm_place_set(path_of("/l[1]"), &arena, &record, fm_null(), &error));
    assert_false(fm_place_set(path_of("/a/b/c/d"), &arena, &record, fm_null(), &error));
    assert_int_equal(error.code, FM_E_WRONG_TYPE);
    assert_text(fm_json_text(&arena, &record), "{\"a\":{\"b\":{\"c\":true}},\"l\":[null]}");
    assert_text(fm_json_text(&arena, original), "{\"a\":null,\"l\":[1]}");
}

TEST(edits_go_by_the_original_positions_and_a_parent_s_wins) {
    const fm_value *record = parsed("[0,[1],2,3]");
    fm_edit edits[] = {{selected("/3", record).items[0], .value = fm_null()},
                       {selected("/1/0", record).items[0], .value = fm_null()},
                       {selected("/0", record).items[0], .remove = true},
                       {selected("/1", record).items[0], .remove = true}};
    fm_value edited = fm_edit_apply(&arena, record, edits, FM_COUNT(edits));
    assert_text(fm_json_text(&arena, &edited), "[2,null]");
}

TEST(a_dotted_name_gets_a_hint) {
    assert_string_equal(fm_path_hint(path_of("a.c"), &arena, parsed(RECORD)), " (did you mean /a/c?)");
    assert_string_equal(fm_path_hint(path_of("a.z"), &arena, parsed(RECORD)), "");
}

TEST(two_trees_differ_exactly_when_their_json_does) {
    test_random random = {2};
    for (int i = 0; i < 20000; i++) {
        fm_value a = test_random_value(&random, &arena, 1 + i % 2), b = test_random_value(&random, &arena, 2);
        fm_value copy = fm_value_copy(&arena, &a);
        assert_int_equal(fm_differences_between(&arena, &a, &copy).count, 0);
        assert_int_equal(fm_differences_between(&arena, &a, &b).count == 0,
                         fm_str_equal(fm_json_text(&arena, &a), fm_json_text(&arena, &b)));
        fm_arena_reset(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_select_in_the_order_asked_for),
        cmocka_unit_test(any_name_can_be_spelled_and_read_back),
        cmocka_unit_test(wrong_syntax_is_refused),
        cmocka_unit_test(nesting_is_refused_before_the_stack_ends),
        cmocka_unit_test(expressions_give_their_values),
        cmocka_unit_test(a_pattern_that_runs_away_is_stopped),
        cmocka_unit_test(writing_makes_parents_and_leaves_the_original),
        cmocka_unit_test(edits_go_by_the_original_positions_and_a_parent_s_wins),
        cmocka_unit_test(a_dotted_name_gets_a_hint),
        cmocka_unit_test(two_trees_differ_exactly_when_their_json_does),
    };
    return cmocka_run_group_tests(tests, NULL, clean_up);
}
