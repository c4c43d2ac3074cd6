/* `scope: all`: records on their way to the worker that has their group, and the marks that tell it how far
 * each input partition has come. */
#include "core/codec/json/json.h"
#include "core/engine/internal.h"

#include <inttypes.h>

typedef struct {
    int64_t clock_ms;
    char name[];
} origin_clock;

bool fm_hand_over_send(fm_engine *engine, const fm_member *member) {
    const fm_stream *stream = engine->stream;
    fm_effects *effects = &engine->effects;
    fm_map_builder object = fm_stored_start(&engine->arena);
    fm_map_builder_add(&object, FM_STR("rule"), fm_string(fm_str_of(stream->rule_digest)));
    fm_stored_add_number(&object, "clock", stream->member_clock_ms);
    fm_map_builder_add(&object, FM_STR("message"),
                       fm_stored_message(&engine->arena, member->passage.message));
    fm_stored_add_tree(&object, "record", member->record, engine->types, &engine->scratch);
    fm_value envelope = fm_map_builder_finish(&object);

    fm_effects_mark before = fm_effects_save(effects);
    fm_span key = fm_effects_add_bytes(effects, member->key);
    fm_json_write(&envelope, &effects->bytes);
    size_t size = effects->bytes.length - before.bytes;
    if (size <= stream->settings.hand_over_bytes) {
        fm_span value = fm_effects_span(effects, key.start + key.length);
        FM_PUSH(effects->list, (fm_effect){FM_EFFECT_HAND_OVER, .sent = {.key = key, .value = value}});
        return fm_chain_count(engine, member->stage, size);
    }
    fm_effects_take_back(effects, before);
    fm_error_set(&engine->error, FM_E_TOO_LARGE,
                 "the record takes %zu bytes on its way to its group, and %.*s has room for %zu; raise that "
                 "topic's max.message.bytes",
                 size, FM_STR_ARG(stream->settings.repartition_topic), stream->settings.hand_over_bytes);
    return fm_failure_handle(engine, member->stage, engine->pipeline->stages[member->stage].on_error,
                             &member->record, member->passage);
}

void fm_stream_send_mark(fm_engine *engine) {
    fm_arena *arena = &engine->arena;
    FM_VECTOR(fm_value) clocks = {0};
    for (size_t i = 0; i < engine->lanes.count; i++) {
        const fm_lane *lane = engine->lanes.items[i];
        if (lane->takes_hand_overs || lane->clock_ms == FM_NO_TIME) continue;
        fm_value *entry = FM_ARENA_ARRAY(arena, fm_value, 3);
        entry[0] = fm_string(lane->topic);
        entry[1] = fm_integer(arena, lane->partition);
        entry[2] = fm_integer(arena, lane->clock_ms);
        FM_ARENA_PUSH(arena, clocks, fm_list(entry, 3));
    }
    if (!clocks.count) return;
    fm_map_builder object = fm_stored_start(arena);
    fm_map_builder_add(&object, FM_STR("clocks"), fm_list(clocks.items, clocks.count));
    fm_value mark = fm_map_builder_finish(&object);
    const fm_stream_settings *settings = &engine->stream->settings;
    settings->hand_over(settings->context, (fm_str){0}, fm_json_text(arena, &mark));
    fm_arena_reset(arena);
}

/* Leaves the origin's name in the engine's scratch. */
static origin_clock *find_origin(fm_engine *engine, const fm_lane *lane, fm_str topic, int32_t partition) {
    fm_arena_mark mark = fm_arena_save(&engine->arena);
    engine->scratch.length = 0;
    fm_lane_name(topic, partition, &engine->arena, &engine->scratch);
    fm_arena_rewind(&engine->arena, mark);
    return fm_table_get(&lane->origin_clocks, fm_buffer_text(&engine->scratch));
}

static bool take_clock(fm_engine *engine, fm_lane *lane, const fm_value *entry) {
    int64_t partition, clock_ms;
    if (entry->kind != FM_LIST || entry->length != 3 || entry->items[0].kind != FM_STRING ||
        !fm_stored_number(&entry->items[1], &partition) || !fm_stored_number(&entry->items[2], &clock_ms))
        return false;
    origin_clock *origin = find_origin(engine, lane, fm_text(&entry->items[0]), (int32_t)partition);
    if (!origin) {
        fm_str name = fm_buffer_text(&engine->scratch);
        origin = fm_alloc(sizeof *origin + name.length);
        name.data = memcpy(origin->name, name.data, name.length);
        fm_table_put(&lane->origin_clocks, name, origin);
    }
    origin->clock_ms = fm_stream_is_plausible(clock_ms, engine->stream->now_ms) ? clock_ms : FM_NO_TIME;
    return true;
}

static bool take_mark(fm_engine *engine, fm_lane *lane, const fm_value *clocks) {
    if (clocks->kind != FM_LIST) return false;
    for (size_t i = 0; i < clocks->length; i++)
        if (!take_clock(engine, lane, &clocks->items[i])) return false;
    return true;
}

int64_t fm_hand_over_clock(fm_engine *engine, const fm_lane *lane) {
    const fm_stream *stream = engine->stream;
    fm_texts topics = engine->pipeline->input.topics;
    int64_t lowest_ms = stream->counts_as_of_ms;
    for (size_t t = 0; t < topics.count; t++) {
        for (int32_t partition = 0; partition < stream->partition_counts[t]; partition++) {
            const origin_clock *origin = find_origin(engine, lane, topics.items[t], partition);
            if (!origin || !fm_stream_is_plausible(origin->clock_ms, stream->counts_as_of_ms))
                return FM_NO_TIME;
            lowest_ms = FM_MIN(lowest_ms, origin->clock_ms);
        }
    }
    return lowest_ms;
}

static bool take_record(fm_engine *engine, const fm_lane *lane, const fm_value *object) {
    fm_stream *stream = engine->stream;
    fm_message *message = FM_ARENA_ARRAY(&engine->arena, fm_message, 1);
    fm_str rule;
    fm_value record;
    int64_t clock_ms;
    if (!fm_stored_read_text(object, "rule", &rule) || !fm_stored_read_number(object, "clock", &clock_ms) ||
        !fm_stored_read_message(&engine->arena, fm_map_get(object, FM_STR("message")), message) ||
        !fm_stored_read_tree(&engine->arena, object, "record", engine->types, &record))
        return fm_fail(&engine->error, FM_E_INVALID_JSON, "it lacks a part");
    if (!fm_str_equal(rule, fm_str_of(stream->rule_digest)))
        return fm_fail(&engine->error, FM_E_FATAL,
                       "records were handed over for another group_by, scan, scope or strategy. %s",
                       FM_OTHER_RULE_ADVICE);
    if (!fm_stream_is_plausible(clock_ms, stream->now_ms)) clock_ms = stream->now_ms;
    /* An added partition may start with old records, which must not expire as they arrive. */
    stream->member_clock_ms = FM_MAX(clock_ms, lane->clock_ms);
    fm_unit unit = fm_unit_begin(engine, engine->merge_stage, &record, message);
    if (!fm_stream_gives_up(engine, stream->step.give_up_message))
        fm_merge_enter(engine, engine->merge_stage, &record, (fm_passage){message, false}, 0);
    if (fm_unit_end(engine, &unit)) fm_merge_across_messages(engine, 0);
    return true;
}

bool fm_hand_over_receive(fm_engine *engine, fm_lane *lane) {
    const fm_message *input = engine->input;
    fm_error *error = &engine->error;
    fm_value object;
    if (fm_stored_read(&engine->arena, input->value, &object, error)) {
        const fm_value *clocks = fm_map_get(&object, FM_STR("clocks"));
        if (clocks && take_mark(engine, lane, clocks)) return true;
        if (take_record(engine, lane, &object)) return false;
    }
    fm_error_set(error, error->code, "cannot take %.*s partition %d offset %" PRId64 " as a hand-over: %s",
                 FM_STR_ARG(lane->topic), lane->partition, input->origin.offset, error->message);
    if (error->code != FM_E_FATAL && !engine->stream->step.skips_unreadable)
        fm_error_set(error, FM_E_FATAL, "%s. To make it a dead letter and go on, run once with --accept-loss",
                     error->message);
    fm_unit unit = fm_unit_begin(engine, FM_AT_INPUT, NULL, input);
    fm_failure_handle(engine, FM_AT_INPUT, engine->pipeline->errors.on_error, NULL,
                      (fm_passage){input, true});
    fm_unit_end(engine, &unit);
    return false;
}
