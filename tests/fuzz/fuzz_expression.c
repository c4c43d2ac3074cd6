/* The input is a line with an expression or a path, then a JSON record. A top-level field whose name starts
 * with `bytes`, `time`, `double` or `decimal` has that type if it can, as if it had been read from Avro. */
#include "core/expr/expression.h"
#include "core/record/bytes.h"
#include "core/record/iso_time.h"
#include "core/record/number.h"
#include "tests/fuzz/support/checks.h"

#include <math.h>

/* Small, so that results often meet it. */
enum { MAX_RESULT_BYTES = 4096 };

static const char fallback_record[] =
    "{\"a\":[{\"b\":1.50,\"c\":\"Zo\xC3\xAB \"},{\"b\":-2e3},[]],\"b\":{\"a\":null},\"c\":true,"
    "\"n\":-7,\"big\":18446744073709551615,\"double\":0.1,\"decimal\":9.50,\"list\":[2,null,0.5],"
    "\"text\":\"a\\\"\xF0\x9F\x98\x80,\xC3\xA9,,1\",\"bytes\":\"/wDD\",\"time\":\"2024-03-31T00:30:00.123Z\","
    "\"time_date\":\"2024-02-29\",\"time_of_day\":\"23:59:59\",\"time_local\":\"1969-12-31T23:59:59."
    "999999\"}";

static const fm_type decimal_type = {.base = FM_TYPE_BYTES,
                                     .logical = FM_LOGICAL_DECIMAL,
                                     .precision = 38,
                                     .scale = 2,
                                     .origin = FM_TYPE_READ};

static bool is_named(const fm_field *field, const char *prefix) {
    return field->name.length >= strlen(prefix) && memcmp(field->name.data, prefix, strlen(prefix)) == 0;
}

static fm_value typed_string(fm_arena *arena, const fm_field *field) {
    fm_str text = fm_text(&field->value), bytes;
    fm_value value;
    fm_instant instant;
    if (is_named(field, "bytes")) {
        value = fm_string(fm_base64_encode(arena, fm_base64_decode(arena, text, &bytes) ? bytes : text));
        value.type = fm_type_shared(FM_TYPE_BYTES, FM_LOGICAL_NONE, FM_TYPE_READ);
        return value;
    }
    if (!is_named(field, "time") || !fm_instant_parse(text, &instant)) return field->value;
    int digits = instant.digits <= FM_MILLIS ? FM_MILLIS : FM_MICROS;
    if (instant.digits > FM_MICROS && instant.kind != FM_TIME_OF_DAY) digits = FM_NANOS;
    return fm_instant_value(arena, &instant, digits, FM_ROUND_DOWN, &value) ? value : field->value;
}

static fm_value typed_number(fm_arena *arena, const fm_field *field) {
    fm_str text = fm_text(&field->value);
    fm_value value;
    if (is_named(field, "double") && isfinite(fm_number_nearest_double(text))) {
        value = fm_number_from_double(arena, fm_number_nearest_double(text));
        value.type = fm_type_shared(FM_TYPE_DOUBLE, FM_LOGICAL_NONE, FM_TYPE_READ);
        return value;
    }
    if (!is_named(field, "decimal") ||
        !fm_number_whole_digits_fit(text, decimal_type.precision - decimal_type.scale) ||
        !fm_number_rescale(arena, text, decimal_type.scale, FM_ROUND_DOWN, &value))
        return field->value;
    value.type = &decimal_type;
    return value;
}

static fm_value typed_record(fm_arena *arena, const fm_value *record) {
    if (record->kind != FM_MAP) return *record;
    fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, record->length);
    for (size_t i = 0; i < record->length; i++) {
        const fm_field *field = &record->fields[i];
        fields[i] = *field;
        if (field->value.kind == FM_STRING) fields[i].value = typed_string(arena, field);
        if (field->value.kind == FM_NUMBER) fields[i].value = typed_number(arena, field);
    }
    return fm_map(fields, record->length);
}

/* Each scalar is spelled as its kind and type promise, which later stages take on trust. */
static void check_spellings(fm_arena *arena, const fm_value *value) {
    fm_str bytes;
    fm_instant instant;
    if (value->kind == FM_NUMBER) assert(fm_number_valid(fm_text(value)));
    if (value->kind == FM_STRING) assert(fm_utf8_valid(fm_text(value)));
    if (fm_is_bytes(value)) assert(fm_base64_decode(arena, fm_text(value), &bytes));
    if (fm_is_instant(value)) assert(fm_instant_parse(fm_text(value), &instant));
    for (size_t i = 0; fm_is_container(value) && i < value->length; i++)
        check_spellings(arena, fm_child(value, i));
}

static void try_expression(fm_str text, const fm_scope *scope) {
    const fm_expression *expression =
        fm_expression_compile(scope->arena, text, FM_ALLOW_GROUP_SIZE, scope->error);
    fm_value values;
    bool holds;
    if (!expression || !fm_expression_values(expression, scope, &values)) {
        check_error(scope->error);
        return;
    }
    check_spellings(scope->arena, &values);
    checked_json(scope->arena, &values);
    if (!fm_expression_test(expression, scope, &holds)) check_error(scope->error);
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
        assert(fm_json_read(arena, fm_str_of(fallback_record), FUZZ_LIMITS.depth, &record, &error));
    record = typed_record(arena, &record);
    const fm_header headers[] = {
        {FM_STR("a"), FM_STR("\xFF")}, {FM_STR("b"), {0}}, {FM_STR(FM_TAGS_HEADER), FM_STR("a,b")}};
    fm_message message = {.key = FM_STR("key"),
                          .headers = headers,
                          .header_count = FM_COUNT(headers),
                          .origin.source = FM_STR("in")};
    fm_scope scope = {arena,
                      &record,
                      &message,
                      2,
                      &error,
                      &(int64_t){0},
                      .has_no_binary = true,
                      .max_bytes = MAX_RESULT_BYTES};
    try_expression(text, &scope);
    try_path(text, &scope);
}
