/* The ways into the engine: a message, a decoded value, a dead letter, the end of the input. */
#include "core/codec/json/json.h"
#include "core/engine/internal.h"

#include <inttypes.h>

fm_engine *fm_engine_new(const fm_pipeline *pipeline, fm_decoder decoder, fm_encoder encoder, fm_sink sink) {
    fm_engine *engine = FM_NEW(fm_engine);
    engine->pipeline = pipeline;
    engine->decoder = decoder;
    engine->encoder = encoder;
    engine->sink = sink;
    engine->types = fm_type_pool_new();
    engine->message_lane = FM_NEW(fm_lane);
    for (size_t i = 0; i < pipeline->stage_count; i++) {
        const fm_stage *stage = &pipeline->stages[i];
        if (stage == pipeline->stateful_merge) {
            engine->merge = stage->config;
            engine->merge_stage = i;
        } else if (!stage->type->apply) {
            engine->merges_within_messages = true;
        }
    }
    return engine;
}

void fm_engine_destroy(fm_engine *engine) {
    if (!engine) return;
    for (size_t i = 0; i < engine->lanes.count; i++)
        fm_lane_destroy(engine->lanes.items[i]);
    free(engine->lanes.items);
    fm_table_free(&engine->lanes_by_name);
    fm_lane_destroy(engine->message_lane);
    if (engine->stream) {
        free(engine->stream->due.items);
        free(engine->stream->partition_counts);
        free(engine->stream);
    }
    fm_effects_free(&engine->effects);
    fm_buffer_free(&engine->scratch);
    fm_arena_free(&engine->arena);
    fm_type_pool_destroy(engine->types);
    free(engine);
}

const fm_error *fm_engine_error(const fm_engine *engine) {
    return &engine->error;
}

bool fm_engine_is_spoiled(const fm_engine *engine) {
    return engine->spoiled;
}

static fm_unit begin(fm_engine *engine, const fm_message *message) {
    engine->input = message;
    engine->spoiled = false;
    /* The header describes bytes that no result has. */
    if (message->header_count && fm_message_header(message, FM_STR(FM_SCHEMA_ID_HEADER))) {
        fm_message *stripped = FM_ARENA_ARRAY(&engine->effects.arena, fm_message, 1);
        *stripped = *message;
        fm_message_remove_header(stripped, &engine->effects.arena, FM_STR(FM_SCHEMA_ID_HEADER));
        message = stripped;
    }
    return fm_unit_begin(engine, FM_AT_INPUT, NULL, message);
}

static fm_outcome end(fm_engine *engine, const fm_unit *unit) {
    if (fm_unit_end(engine, unit) && engine->merge) fm_merge_across_messages(engine, 0);
    return fm_engine_conclude(engine);
}

static void fail_input(fm_engine *engine, const fm_unit *unit) {
    fm_failure_handle(engine, FM_AT_INPUT, engine->pipeline->errors.on_error, NULL,
                      (fm_passage){unit->message, true});
}

static void take_tombstone(fm_engine *engine, const fm_unit *unit) {
    switch (engine->pipeline->input.tombstones) {
    case FM_TOMBSTONES_FORWARD: fm_output_tombstone(engine, (fm_passage){unit->message, true}); break;
    case FM_TOMBSTONES_DISCARD: fm_chain_discard(engine, FM_AT_INPUT, "tombstone"); break;
    case FM_TOMBSTONES_ERROR:
        fm_error_set(&engine->error, FM_E_TOMBSTONE,
                     "the message has no value; set input.tombstones to discard to drop such messages");
        fail_input(engine, unit);
        break;
    }
}

/* The records in one top-level value. */
static const fm_value *records_of(const fm_input_settings *input, const fm_value *value, size_t *count) {
    bool is_batch =
        value->kind == FM_LIST && input->arrays == FM_ARRAY_IS_BATCH && input->format == FM_FORMAT_JSON;
    *count = is_batch ? value->length : 1;
    return is_batch ? value->items : value;
}

static void take_values(fm_engine *engine, const fm_unit *unit, const fm_value *values, size_t value_count) {
    const fm_input_settings *input = &engine->pipeline->input;
    size_t total = 0, count;
    for (size_t i = 0; i < value_count; i++) {
        records_of(input, &values[i], &count);
        total += count;
    }
    if (!total) fm_chain_discard(engine, FM_AT_INPUT, "empty_batch");
    fm_passage passage = {unit->message, total == 1};
    fm_arena_mark mark = fm_arena_save(&engine->arena);
    for (size_t i = 0; i < value_count; i++) {
        const fm_value *records = records_of(input, &values[i], &count);
        for (size_t r = 0; r < count; r++) {
            if (!fm_chain_run(engine, 0, &records[r], passage)) return;
            if (!passage.whole) fm_arena_rewind(&engine->arena, mark);
        }
    }
}

static bool is_within_size(fm_engine *engine, const fm_message *message) {
    int64_t most = engine->pipeline->limits.message_size;
    return message->value.length <= (size_t)most ||
           fm_fail(&engine->error, FM_E_LIMIT_EXCEEDED,
                   "the message has %zu bytes, more than %" PRId64 "; raise limits.message_size",
                   message->value.length, most);
}

fm_outcome fm_engine_feed(fm_engine *engine, const fm_message *message) {
    fm_unit unit = begin(engine, message);
    fm_value values;
    if (!message->value.data)
        take_tombstone(engine, &unit);
    else if (is_within_size(engine, message) &&
             engine->decoder.decode(engine->decoder.context, &engine->arena, message, &values,
                                    &engine->error))
        take_values(engine, &unit, values.items, values.length);
    else
        fail_input(engine, &unit);
    return end(engine, &unit);
}

fm_outcome fm_engine_feed_decoded(fm_engine *engine, const fm_message *message, const fm_value *value) {
    fm_unit unit = begin(engine, message);
    if (is_within_size(engine, message))
        take_values(engine, &unit, value, 1);
    else
        fail_input(engine, &unit);
    return end(engine, &unit);
}

fm_outcome fm_engine_feed_failed(fm_engine *engine, const fm_message *message, const fm_error *error) {
    fm_unit unit = begin(engine, message);
    engine->error = *error;
    fail_input(engine, &unit);
    return end(engine, &unit);
}

static bool find_stage(fm_engine *engine, fm_str name, size_t *stage) {
    for (*stage = 0; *stage <= engine->pipeline->stage_count; ++*stage)
        if (fm_str_equal(fm_stage_name(engine, *stage), name)) return true;
    return fm_fail(&engine->error, FM_E_FATAL,
                   "a dead letter must resume at the stage '%.*s', which this pipeline lacks; give that "
                   "`name` to the stage where it should resume",
                   FM_STR_ARG(name));
}

static bool read_record(fm_engine *engine, const fm_letter *letter, fm_value *record) {
    fm_error *error = &engine->error;
    return (fm_json_read(&engine->arena, letter->message.value, FM_MAX_DEPTH, record, error) &&
            (!letter->types.data ||
             fm_types_restore(engine->types, &engine->arena, letter->types, record, error))) ||
           fm_fail(error, FM_E_FATAL, "a dead letter's record is damaged: %s", error->message);
}

static int64_t earlier_count(const fm_letter *letter) {
    const fm_header *header = fm_message_header(&letter->message, FM_STR(FM_MERGE_COUNT_HEADER));
    int64_t count;
    return header && fm_str_to_int64(header->value, &count) && count > 0 && count <= INT32_MAX ? count : 1;
}

fm_outcome fm_engine_replay(fm_engine *engine, const fm_letter *letter) {
    if (letter->payload == FM_PAYLOAD_ORIGINAL) return fm_engine_feed(engine, &letter->message);
    fm_unit unit = begin(engine, &letter->message);
    fm_value record;
    if (!find_stage(engine, letter->stage, &unit.stage) || !read_record(engine, letter, &record)) {
        engine->halt = FM_HALT_STOP;
        return fm_engine_conclude(engine);
    }
    unit.record = &record;
    fm_passage passage = {unit.message, false};
    if (letter->code == FM_E_INCOMPLETE_GROUP && unit.stage < engine->pipeline->stage_count &&
        !engine->pipeline->stages[unit.stage].type->apply)
        fm_merge_enter(engine, unit.stage, &record, passage, earlier_count(letter));
    else
        fm_chain_run(engine, unit.stage, &record, passage);
    return end(engine, &unit);
}

fm_outcome fm_engine_end(fm_engine *engine) {
    engine->spoiled = false;
    for (size_t i = 0; i < engine->lanes.count; i++) {
        for (fm_lane *lane = engine->lanes.items[i]; lane->oldest;) {
            fm_merge_close(engine, lane->oldest, FM_CLOSED_END, lane->oldest->last);
            fm_outcome outcome = fm_engine_conclude(engine);
            if (outcome != FM_DONE) return outcome;
        }
    }
    engine->finite_memory = 0;
    return FM_DONE;
}

fm_outcome fm_engine_end_file(fm_engine *engine) {
    return engine->merge && engine->merge->scope == FM_SCOPE_PARTITION ? fm_engine_end(engine) : FM_DONE;
}

bool fm_engine_has_open_groups(const fm_engine *engine) {
    for (size_t i = 0; i < engine->lanes.count; i++)
        if (engine->lanes.items[i]->oldest) return true;
    return false;
}
