/* core/config: YAML, variables, quantities, keywords, secrets and option tables. */
#include "tests/unit/support/test.h"

#include "core/base/keyword.h"
#include "core/base/quantity.h"
#include "core/codec/json/json.h"
#include "core/config/document.h"
#include "core/config/option.h"
#include "core/config/secret.h"

typedef struct {
    fm_str name;
    fm_texts topics;
    int64_t wait_ms;
    const fm_value *value;
} settings;

static const fm_option options[] = {
    {.name = "name",
     .alias = "title",
     .type = FM_OPTION_TEXT,
     .offset = offsetof(settings, name),
     .used_by = 1},
    {.name = "topics", .type = FM_OPTION_TEXTS, .offset = offsetof(settings, topics)},
    {.name = "max_wait", .type = FM_OPTION_DURATION, .offset = offsetof(settings, wait_ms), .fallback = "1s"},
    {.name = "value", .type = FM_OPTION_VALUE, .offset = offsetof(settings, value)},
    {0}};

static fm_arena arena;
static settings loaded;

static int clean_up(void **state __attribute__((unused))) {
    fm_arena_free(&arena);
    return 0;
}

static const char *variable(void *context, const char *name) {
    (void)context;
    static const char *const variables[][2] = {{"A", "x: [y"}, {"EMPTY", ""}, {"AGAIN", "${A}"}, {"N", "5"}};
    for (size_t i = 0; i < FM_COUNT(variables); i++)
        if (strcmp(name, variables[i][0]) == 0) return variables[i][1];
    return NULL;
}

/* Fills `loaded` and gives the report. */
static fm_str load(const char *yaml, unsigned uses) {
    fm_loader loader = {.arena = &arena, .host = &(fm_host){.variable = variable}, .uses = uses};
    loaded = (settings){0};
    const fm_node *root = fm_document_parse(&loader, fm_str_of(yaml));
    if (root) fm_options_parse(&loader, options, root, &loaded);
    fm_buffer report = {0};
    fm_diagnostics_report(&loader, "f", &report);
    fm_str text = fm_arena_copy(&arena, fm_buffer_text(&report));
    fm_buffer_free(&report);
    return text;
}

static void assert_values(const char *const (*cases)[2], size_t count) {
    for (size_t i = 0; i < count; i++) {
        assert_text(load(fm_arena_printf(&arena, "value: %s", cases[i][0]).data, 0), "");
        assert_text(fm_json_text(&arena, loaded.value), cases[i][1]);
    }
}

TEST(scalars_follow_yaml_1_2) {
    static const char *const cases[][2] = {
        {"[no, on, 12:30, 1_000, 2024-01-02]", "[\"no\",\"on\",\"12:30\",\"1_000\",\"2024-01-02\"]"},
        {"[1.10, 1e400, +1, .5, 0x1F]", "[1.10,1e400,1,0.5,31]"},
        {"[~, TRUE, 'true', !!str 1]", "[null,true,\"true\",\"1\"]"},
        {"[&a {x: 1, y: 2}, {y: 3, <<: *a}]", "[{\"x\":1,\"y\":2},{\"y\":3,\"x\":1}]"}};
    assert_values(cases, FM_COUNT(cases));
}

TEST(variables_expand_once_inside_a_scalar) {
    static const char *const cases[][2] = {{"${A}", "\"x: [y\""},       {"${AGAIN}", "\"${A}\""},
                                           {"$${A} $5", "\"${A} $5\""}, {"${EMPTY:-d}", "\"d\""},
                                           {"${UNSET:-${N}}0", "50"},   {"'${N}'", "\"5\""}};
    assert_values(cases, FM_COUNT(cases));
}

TEST(an_unset_variable_matters_only_where_it_is_used) {
    assert_text(load("name: ${UNSET}", 0), "");
    assert_text(load("name: ${UNSET}", 1),
                "f:1:7: the variable UNSET is not set (if it is no variable, write $${UNSET})\n");
    assert_text(load("max_wait: ${UNSET:-}", 1), "");
    assert_int_equal(loaded.wait_ms, 1000);
}

TEST(options_take_any_spelling_and_a_single_item) {
    assert_text(load("{TITLE: a, Max-Wait: 2m, topics: t}", 1), "");
    assert_text(loaded.name, "a");
    assert_int_equal(loaded.wait_ms, 120000);
    assert_int_equal(loaded.topics.count, 1);
}

TEST(mistakes_come_together_in_the_order_of_the_file) {
    assert_text(load("topcis: a\nname: a\ntitle: b", 1),
                "f:1:1: unknown option 'topcis'; did you mean 'topics'?\n"
                "f:3:1: 'title' is repeated; it is also on line 2, as 'name'\n");
}

TEST(aliases_cannot_stand_for_gigabytes) {
    fm_str yaml = FM_STR("value:\n- &a0 [x, x]\n");
    for (int i = 1; i < 40; i++)
        yaml = fm_arena_printf(&arena, "%s- &a%d [*a%d, *a%d]\n", yaml.data, i, i - 1, i - 1);
    assert_non_null(strstr(load(yaml.data, 0).data, "too large"));
}

TEST(quantities_are_whole_and_above_zero) {
    static const struct {
        const char *text;
        const fm_quantity_unit *units;
        int64_t amount;
    } cases[] = {{"250ms", fm_duration_units, 250},  {"1h30m", fm_duration_units, 5400000},
                 {"1.5 S", fm_duration_units, 1500}, {"0.5ms", fm_duration_units, 0},
                 {"10", fm_duration_units, 0},       {"0s", fm_duration_units, 0},
                 {"-1s", fm_duration_units, 0},      {"99999999999999999999d", fm_duration_units, 0},
                 {"64MiB", fm_size_units, 64 << 20}, {"2kb", fm_size_units, 2000},
                 {"512", fm_size_units, 512},        {"1M", fm_size_units, 0}};
    for (size_t i = 0; i < FM_COUNT(cases); i++) {
        int64_t amount = 0;
        assert_int_equal(fm_quantity_parse(fm_str_of(cases[i].text), cases[i].units, &amount),
                         cases[i].amount > 0);
        assert_int_equal(amount, cases[i].amount);
    }
}

TEST(only_a_close_name_is_suggested) {
    const char *const *names = FM_CHOICES("flatten", "filter", "set");
    assert_string_equal(fm_keyword_advice(&arena, FM_STR("fitler"), names), "did you mean 'filter'?");
    assert_string_equal(fm_keyword_advice(&arena, FM_STR("explode"), names),
                        "expected flatten, filter or set");
}

TEST(secrets_are_masked_even_where_they_overlap) {
    fm_str secrets[] = {FM_STR("abcd"), FM_STR("cdef"), FM_STR("e")};
    fm_buffer masked = {0};
    fm_secrets_mask(FM_STR("xabcdefx e see https://ada:p@ss@host/a@b"), secrets, FM_COUNT(secrets), &masked);
    assert_text(fm_buffer_text(&masked), "x***x *** see https://***@host/a@b");
    fm_buffer_free(&masked);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_follow_yaml_1_2),
        cmocka_unit_test(variables_expand_once_inside_a_scalar),
        cmocka_unit_test(an_unset_variable_matters_only_where_it_is_used),
        cmocka_unit_test(options_take_any_spelling_and_a_single_item),
        cmocka_unit_test(mistakes_come_together_in_the_order_of_the_file),
        cmocka_unit_test(aliases_cannot_stand_for_gigabytes),
        cmocka_unit_test(quantities_are_whole_and_above_zero),
        cmocka_unit_test(only_a_close_name_is_suggested),
        cmocka_unit_test(secrets_are_masked_even_where_they_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, clean_up);
}
