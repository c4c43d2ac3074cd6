/* Shapes are only hints: whatever the cache holds, the same bytes come out. */
#include "core/codec/json/json.h"
#include "core/record/shape.h"
#include "tests/unit/support/harness.h"

enum { CHAINS = 150, MESSAGES = 60, FAMILIES = 3, DEPTH = 3, NEVER = 1 << 30 };

static const char *const stages[] = {
    "flatten: {separator: .}",
    "flatten: {separator: _, lists: separator}",
    "flatten: {separator: _, on_collision: override, empty_containers: drop}",
    "flatten: {on_collision: discard, empty_containers: to_null, max_depth: 2}",
    "flatten: {separator: '\"', lists: keep}",
    "flatten: {source: /*, missing: pass}",
    "flatten: {source: /a, target: /b, missing: pass, exclude_keys: c}",
    "flatten: {source: /b, target: /, missing: pass, remove_processed_fields: true}",
    "flatten: {remove_list_indices: true, on_collision: override}",
    "unflatten: {separator: .}",
    "pivot: {field: /a, missing: pass}",
    "pivot: {field: /a, name_target: /n, missing: pass}",
    "pivot: {field: /b, target: /c, name_target: /a_b, remove_pivot_field: true, missing: pass}",
    "pivot: {field: /a/b, name_target: /a/n, missing: pass}",
    "pivot: {field: /a, target: /, on_collision: override, missing: pass}",
    "order: {fields: [c, a], extra: keep, missing: default}",
    "order: {fields: [b, {name: c, from: /a}], extra: keep}",
    "order: {fields: [a_b, b, /a/c, {name: 'n\"', from: count(//b)}], missing: default, extra: discard}",
    "order: {fields: [a_b, b, /a/c, {name: n, from: count(//b)}], missing: default, extra: discard}",
    "order: {fields: [c, b, a, a_b, a_c], missing: default, discard_fields: ['a*b', //c/a]}",
    "order: {fields: [b, a], extra: discard, output_type: list}",
    "set: {field: /c, value: {x: [1]}}",
    "set: {field: /a/n, from: /b}",
    "remove: {fields: [//c, '/b[0]']}",
    "rename: {fields: {a: b, b: a}}",
    "filter: {keep: /b != 1}",
    "merge: {group_by: /c, missing_key: group}",
};

/* As they are spelled in JSON. Some are one name, and some collide once they are flat. */
static const char *const names[] = {"a",
                                    "b",
                                    "c",
                                    "a",
                                    "b",
                                    "c",
                                    "a.b",
                                    "a_b",
                                    "a_0",
                                    "a[0]",
                                    "\\u0061",
                                    "q\\\"",
                                    "é",
                                    "",
                                    "a_name_of_more_than_thirty_two_bytes_1",
                                    "a_name_of_more_than_thirty_two_bytes_2"};
static const char *const scalars[] = {"1",     "-20.5e3",     "12345678901234567890",
                                      "null",  "true",        "\"\"",
                                      "\"x\"", "\"line\\n\"", "\"a text of more than thirty-two bytes, é\""};

static void add(fm_buffer *out, const char *text) {
    fm_buffer_add(out, fm_str_of(text));
}

static void add_mark(fm_buffer *out, test_random *noise, const char *mark) {
    if (!test_below(noise, 30)) add(out, " ");
    add(out, mark);
    if (!test_below(noise, 30)) add(out, "\n");
}

/* `family` settles the structure, from which `noise` strays now and then. */
static void add_value(fm_buffer *out, uint64_t family, test_random *noise, int depth) {
    test_random own = {test_below(noise, 25) ? family : test_below(noise, NEVER)};
    uint64_t kind = depth == DEPTH ? 0 : depth ? test_below(&own, 4) : 3;
    if (kind == 3) {
        add(out, scalars[test_below(noise, FM_COUNT(scalars))]);
        return;
    }
    bool is_list = kind == 2;
    uint64_t count = is_list ? test_below(noise, test_below(noise, 10) ? 4 : 11) : 1 + test_below(&own, 4);
    if (!test_below(noise, 12)) count = test_below(noise, 6);
    add_mark(out, noise, is_list ? "[" : "{");
    for (uint64_t i = 0, inner = test_below(&own, NEVER); i < count; i++) {
        if (i) add_mark(out, noise, ",");
        if (!is_list) {
            fm_buffer_printf(out, "\"%s\"",
                             names[test_below(&own, test_below(&own, 2) ? 3 : FM_COUNT(names))]);
            add_mark(out, noise, ":");
            inner = test_below(&own, NEVER);
        }
        add_value(out, inner, noise, depth - 1);
    }
    add_mark(out, noise, is_list ? "]" : "}");
}

static const char *random_message(fm_arena *arena, uint64_t seed, test_random *noise) {
    fm_buffer text = {0};
    add_value(&text, seed * FAMILIES + test_below(noise, FAMILIES), noise, DEPTH);
    if (!test_below(noise, 20)) text.length = 1 + test_below(noise, text.length);
    if (!test_below(noise, 20)) text.data[test_below(noise, text.length)] = ",:}\"x"[test_below(noise, 5)];
    const char *message = fm_arena_copy(arena, fm_buffer_text(&text)).data;
    fm_buffer_free(&text);
    return message;
}

static const char *random_pipeline(fm_arena *arena, test_random *random) {
    const char *chain = "";
    for (uint64_t count = 1 + test_below(random, 3); count; count--) {
        const char *stage = stages[test_below(random, FM_COUNT(stages))];
        /* Under a guard, these make no later path a mistake. */
        const char *guard = strstr(stage, "flatten") || strstr(stage, "order") ? ", when: /c != 7" : "";
        if (!strstr(chain, "merge") || !strstr(stage, "merge"))
            chain = fm_arena_printf(arena, "%s- %.*s%s}\n", chain, (int)strlen(stage) - 1, stage, guard).data;
    }
    return fm_arena_printf(arena, "stages:\n%s", chain).data;
}

typedef struct {
    size_t bytes, full_messages;
    bool is_cold;
} cache_setting;

/* The results, the dead letters and their reasons. */
static const char *output_of(fm_arena *arena, uint64_t seed, cache_setting cache) {
    test_random random = {seed};
    fm_shape_cache_set_limits(cache.bytes, cache.full_messages);
    harness *h = harness_new(random_pipeline(arena, &random));
    for (int n = 0; n < MESSAGES; n++) {
        harness_feed(h, random_message(arena, seed, &random));
        if (cache.is_cold) fm_shape_cache_free();
    }
    assert_int_equal(fm_engine_end(h->engine), FM_DONE);
    for (size_t i = 0; i < h->letters.count; i++)
        fm_buffer_add(&h->lines, h->letters.items[i].reason);
    const char *output = fm_arena_copy(arena, fm_buffer_text(&h->lines)).data;
    harness_destroy(h);
    fm_shape_cache_set_limits(FM_SHAPE_CACHE_BYTES, NEVER);
    return output;
}

TEST(the_cache_changes_no_byte) {
    static const cache_setting settings[] = {{FM_SHAPE_CACHE_BYTES, NEVER, false},
                                             {FM_SHAPE_CACHE_BYTES, NEVER, true},
                                             {4000, 0, false},
                                             {8000, 5, false}};
    for (uint64_t seed = 0; seed < CHAINS; seed++) {
        fm_arena arena = {0};
        const char *without = output_of(&arena, seed, (cache_setting){0});
        for (size_t i = 0; i < FM_COUNT(settings); i++)
            assert_string_equal(output_of(&arena, seed, settings[i]), without);
        fm_arena_free(&arena);
    }
}

/* As one message. */
static bool is_read_with_shape(fm_arena *arena, const char *text) {
    fm_value value;
    assert_int_equal(fm_json_read_first(arena, fm_str_of(text), true, FM_MAX_DEPTH, &value,
                                        &(fm_json_span){0}, &(fm_error){0}),
                     FM_JSON_DONE);
    bool has_shape = fm_shape_of(&value) != NULL;
    fm_shape_cache_end_message();
    return has_shape;
}

TEST(only_names_that_recur_get_a_shape) {
    fm_arena arena = {0};
    assert_false(is_read_with_shape(&arena, "{\"a\":1}"));
    assert_true(is_read_with_shape(&arena, "{\"a\":2}"));
    assert_true(is_read_with_shape(&arena, "{ \"a\" : 3 }"));
    for (int i = 0; i < 3; i++)
        assert_false(is_read_with_shape(&arena, "{\"a\":1,\"a\":2}"));
    fm_shape_cache_free();
    fm_arena_free(&arena);
}

TEST(a_full_cache_refuses_shapes_and_is_later_emptied) {
    fm_arena arena = {0};
    fm_shape_cache_set_limits(4000, 2);
    fm_field field = {0};
    int count = 0;
    do
        field.name = fm_arena_printf(&arena, "%d", count);
    while (fm_shape_intern(&field, 1) && ++count < 1000);
    assert_in_range(count, 10, 100);
    for (int i = 0; i < 3; i++) {
        assert_null(fm_shape_intern(&field, 1));
        fm_shape_cache_end_message();
    }
    assert_non_null(fm_shape_intern(&field, 1));
    fm_shape_cache_set_limits(FM_SHAPE_CACHE_BYTES, NEVER);
    fm_shape_cache_free();
    fm_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cache_changes_no_byte),
        cmocka_unit_test(only_names_that_recur_get_a_shape),
        cmocka_unit_test(a_full_cache_refuses_shapes_and_is_later_emptied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
