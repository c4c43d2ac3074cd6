/* The input is a line with an expression or a path, then a JSON record. */
#include "core/expr/expression.h"
#include "tests/fuzz/support/checks.h"

#define FALLBACK_RECORD                                                                                      \
    FM_STR("{\"a\":[{\"b\":1.50,\"c\":\"Zo\xC3\xAB \"},{\"b\":-2e3},[]],\"b\":{\"a\":null},\"c\":true}")

static void try_expression(fm_str text, const fm_scope *scope) {
    const fm_expression *expression =
        fm_expression_compile(scope->arena, text, FM_ALLOW_GROUP_SIZE, scope->error);
    fm_value values;
    bool holds;
    if (expression && fm_expression_values(expression, scope, &values) &&
        checked_json(scope->arena, &values).data && fm_expression_test(expression, scope, &holds))
        return;
    check_error(scope->error);
}

/* What is written to a place is found there. */
static void check_place(const fm_path *place, const fm_scope *scope) {
    fm_value record = *scope->record;
    if (!fm_place_set(place, scope->arena, &record, fm_string(FM_STR("new")), scope->error)) {
        check_error(scope->error);
        return;
    }
    checked_json(scope->arena, &record);
    check_same(fm_json_text(scope->arena, fm_place_get(place, &record)), FM_STR("\"new\""));
}

static void remove_all(const fm_matches *matches, const fm_scope *scope) {
    fm_edit *edits = FM_ARENA_ARRAY(scope->arena, fm_edit, matches->count);
    for (size_t i = 0; i < matches->count; i++)
        edits[i] = (fm_edit){.at = matches->items[i], .remove = true};
    fm_value rest = fm_edit_apply(scope->arena, scope->record, edits, matches->count);
    checked_json(scope->arena, &rest);
}

static void try_path(fm_str text, const fm_scope *scope) {
    const fm_path *path = fm_path_compile(scope->arena, text, scope->error);
    fm_matches matches = {0};
    if (!path || !fm_path_select(path, scope, scope->record, &matches)) {
        check_error(scope->error);
        return;
    }
    fm_path_hint(path, scope->arena, scope->record);
    if (matches.count) fm_match_text(scope->arena, matches.items[0]);
    remove_all(&matches, scope);
    if (!fm_path_is_place(path)) return;
    assert(fm_place_get(path, scope->record) == (matches.count ? matches.items[0]->value : NULL));
    check_place(path, scope);
}

void fuzz_one(fm_arena *arena, fm_str input) {
    fm_str text = fuzz_take(arena, &input, '\n');
    /* A pipeline file is UTF-8. */
    if (!fm_utf8_valid(text)) return;
    fm_value record;
    fm_error error;
    if (!fm_json_read(arena, input, FUZZ_LIMITS.depth, &record, &error))
        assert(fm_json_read(arena, FALLBACK_RECORD, FUZZ_LIMITS.depth, &record, &error));
    const fm_header headers[] = {
        {FM_STR("a"), FM_STR("\xFF")}, {FM_STR("b"), {0}}, {FM_STR(FM_TAGS_HEADER), FM_STR("a,b")}};
    fm_message message = {.key = FM_STR("key"),
                          .headers = headers,
                          .header_count = FM_COUNT(headers),
                          .origin.source = FM_STR("in")};
    fm_scope scope = {arena, &record, &message, 2, &error, &(int64_t){0}, .has_no_binary = true};
    try_expression(text, &scope);
    try_path(text, &scope);
}
