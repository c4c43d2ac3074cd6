/* The input is three parts: a line with the writer's schema, a line with another schema or nothing, and a
 * datum. The other schema serves as the first one's reference, or else as a reader and output schema. */
#include "core/codec/avro/binary.h"
#include "core/codec/avro/decode.h"
#include "core/codec/avro/derive.h"
#include "core/codec/avro/encode.h"
#include "core/codec/stored_types.h"
#include "tests/fuzz/support/checks.h"

/* Writing may add to a record, as by the nulls of a derived schema. */
#define AMPLE_LIMITS FM_DEFAULT_LIMITS

static fm_avro_schema *compile(fm_arena *arena, fm_str text, const fm_str *reference) {
    fm_error error;
    fm_avro_schema *schema = fm_avro_schema_compile(text, reference, reference != NULL, &error);
    if (schema)
        fm_avro_schema_entrust(schema, arena);
    else
        check_error(&error);
    return schema;
}

static void check_text(fm_arena *arena, const fm_avro_schema *schema) {
    const fm_avro_schema *again = compile(arena, fm_avro_schema_text(schema), NULL);
    assert(again);
    check_same(fm_avro_schema_canonical(schema), fm_avro_schema_canonical(again));
}

/* Binary values spell what the other reader gave: `value`, or else `failure`. */
static void check_binary(fm_arena *arena, const fm_avro_schema *written, const fm_avro_schema *wanted,
                         fm_limits limits, fm_str bytes, const fm_value *value, const fm_error *failure) {
    fm_avro_reader *reader = fm_avro_binary_reader_new(written, wanted);
    fm_value binary;
    fm_error error;
    assert(fm_avro_decode(reader, &limits, arena, bytes, &binary, &error) == (value != NULL));
    if (value)
        check_same(checked_json(arena, value), checked_json(arena, fm_avro_spelled(arena, &binary)));
    else
        check_same(fm_str_of(failure->message), fm_str_of(error.message));
    fm_avro_reader_destroy(reader);
}

static bool decode(fm_arena *arena, const fm_avro_schema *written, const fm_avro_schema *wanted,
                   fm_limits limits, fm_str bytes, fm_value *value) {
    fm_avro_reader *reader = fm_avro_reader_new(written, wanted);
    fm_str rest = bytes, datum, measured;
    fm_error error;
    bool is_read = fm_avro_decode_first(reader, &limits, arena, &rest, &datum, value, &error);
    if (!is_read) check_error(&error);
    if (!is_read || !rest.length)
        check_binary(arena, written, wanted, limits, bytes, is_read ? value : NULL, &error);
    bool is_split = fm_avro_split(reader, &limits, &bytes, &measured, &error);
    if (is_read && !wanted) assert(is_split && measured.length == datum.length);
    fm_avro_reader_destroy(reader);
    return is_read;
}

/* The JSON of what a reader gets; absent if the value does not fit the schema. */
static fm_str written_and_read(fm_arena *arena, const fm_avro_schema *schema, fm_avro_mode mode,
                               const fm_value *value) {
    fm_buffer bytes = {0};
    fm_value again;
    fm_error error;
    fm_str json = {0};
    if (fm_avro_encode(schema, mode, arena, value, &bytes, &error)) {
        assert(decode(arena, schema, NULL, AMPLE_LIMITS, fm_buffer_text(&bytes), &again));
        json = checked_json(arena, &again);
    } else {
        check_error(&error);
    }
    fm_buffer_free(&bytes);
    return json;
}

static void check_derived(fm_arena *arena, const fm_avro_schema *base, const fm_value *record) {
    fm_limits limits = FUZZ_LIMITS;
    fm_error error;
    fm_avro_draft *draft = fm_avro_draft_new(base, (fm_avro_draft_settings){.limits = &limits});
    fm_avro_schema *schema =
        fm_avro_draft_add(draft, record, &error) ? fm_avro_draft_compile(draft, &error) : NULL;
    fm_avro_draft_destroy(draft);
    if (!schema) {
        check_error(&error);
        return;
    }
    fm_avro_schema_entrust(schema, arena);
    bool fits = written_and_read(arena, schema, FM_AVRO_EXACT, record).data;
    assert(fits || base);
}

/* As through merge state or a dead letter: the record gets its types back. */
static void check_stored(fm_arena *arena, const fm_value *record, fm_value plain) {
    fm_type_pool *pool = fm_type_pool_new();
    fm_buffer types = {0};
    fm_error error;
    fm_types_describe(pool, record, &types);
    assert(!types.length || fm_types_restore(pool, arena, fm_buffer_text(&types), &plain, &error));
    assert(!plain.type == !record->type);
    fm_buffer_free(&types);
    fm_type_pool_destroy(pool);
}

void fuzz_one(fm_arena *arena, fm_str input) {
    fm_str text = fuzz_take(arena, &input, '\n'), other_text = fuzz_take(arena, &input, '\n');
    const fm_avro_schema *other = other_text.length ? compile(arena, other_text, NULL) : NULL;
    const fm_avro_schema *schema = compile(arena, text, NULL);
    if (!schema && other) schema = compile(arena, text, &other_text);
    if (!schema) return;
    check_text(arena, schema);

    fm_value record, plain;
    fm_error error;
    if (other && decode(arena, schema, other, FUZZ_LIMITS, input, &record)) checked_json(arena, &record);
    if (!decode(arena, schema, NULL, FUZZ_LIMITS, input, &record)) return;
    fm_str json = checked_json(arena, &record);
    assert(fm_json_read(arena, json, FM_MAX_DEPTH, &plain, &error));
    /* A decimal may have more digits than its precision: it is read, and not written. */
    fm_str again = written_and_read(arena, schema, FM_AVRO_CONVERT, &record);
    if (again.data) check_same(json, again);
    written_and_read(arena, other ? other : schema, FM_AVRO_CONVERT, &plain);
    check_derived(arena, other, &record);
    check_stored(arena, &record, plain);
}
