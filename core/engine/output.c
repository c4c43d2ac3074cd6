/* Turns a record into a result: its topic, key and bytes. */
#include "core/codec/json/json.h"
#include "core/engine/internal.h"
#include "core/engine/output_timestamp.h"

#include <inttypes.h>

static bool choose_target(const fm_output_settings *output, const fm_scope *scope, size_t *target) {
    bool holds = false;
    for (size_t i = 0; i < output->routes.count && !holds; i++) {
        if (!fm_expression_test(output->routes.items[i].when, scope, &holds)) return false;
        if (holds) *target = output->routes.items[i].target;
    }
    return true;
}

static bool write_key(fm_engine *engine, const fm_scope *scope, fm_span *key) {
    const fm_expression *expression = engine->pipeline->output.key;
    fm_effects *effects = &engine->effects;
    fm_value value;
    if (!expression) {
        *key = fm_effects_add_bytes(effects, scope->message->key);
    } else if (!fm_expression_value(expression, scope, &value)) {
        return false;
    } else if (value.kind == FM_STRING) {
        *key = fm_effects_add_bytes(effects, fm_text(&value));
    } else if (value.kind != FM_NULL) {
        size_t start = effects->bytes.length;
        fm_json_write(&value, &effects->bytes);
        *key = fm_effects_span(effects, start);
    }
    return true;
}

/* A file lacks the keys that its records would have on Kafka, so there only `output.key` is judged. */
static bool has_key_to_delete(const fm_output_settings *output, const fm_effect *effect, fm_error *error) {
    if (effect->sent.key.present) return true;
    if (!output->key && effect->sent.message->origin.partition == FM_NO_PARTITION) return true;
    if (!output->key)
        return fm_fail(error, FM_E_MISSING_FIELD,
                       "the message has no key, so its tombstone would delete nothing");
    const char *text = fm_expression_text(output->key);
    return fm_fail_at(error, FM_E_MISSING_FIELD, fm_expression_path(output->key) ? text : "",
                      "output.key (%s) is null or missing, so the tombstone would delete nothing", text);
}

static bool write_value(fm_engine *engine, const fm_scope *scope, fm_effect *effect) {
    fm_span *value = &effect->sent.value;
    const fm_pipeline *pipeline = engine->pipeline;
    bool is_tombstone = false;
    if (pipeline->output.tombstone_when &&
        !fm_expression_test(pipeline->output.tombstone_when, scope, &is_tombstone))
        return false;
    if (is_tombstone) return has_key_to_delete(&pipeline->output, effect, scope->error);
    if (fm_value_deeper_than(scope->record, (size_t)pipeline->limits.depth))
        return fm_fail(scope->error, FM_E_LIMIT_EXCEEDED,
                       "the result is nested deeper than %" PRId64 "; raise limits.depth",
                       pipeline->limits.depth);
    size_t start = engine->effects.bytes.length;
    if (!engine->encoder.encode(engine->encoder.context, scope->arena,
                                pipeline->output.targets.items[effect->sent.target], scope->record,
                                &engine->effects.bytes, scope->error))
        return false;
    *value = fm_effects_span(&engine->effects, start);
    return value->length <= (size_t)pipeline->limits.message_size ||
           fm_fail(scope->error, FM_E_LIMIT_EXCEEDED,
                   "the result has %zu bytes, more than %" PRId64 "; raise limits.message_size",
                   value->length, pipeline->limits.message_size);
}

static fm_message *copy_message(fm_engine *engine, fm_effect *effect) {
    fm_message *copy = FM_ARENA_ARRAY(&engine->effects.arena, fm_message, 1);
    *copy = *effect->sent.message;
    effect->sent.message = copy;
    return copy;
}

static bool stamp(fm_engine *engine, const fm_scope *scope, bool has_record, fm_effect *effect) {
    const fm_output_settings *output = &engine->pipeline->output;
    return output->timestamp_source <= FM_TIMESTAMP_INPUT ||
           fm_output_timestamp(output, scope, has_record, &copy_message(engine, effect)->timestamp_ms);
}

/* The header describes the input's key. */
static void drop_key_schema_id(fm_engine *engine, fm_effect *effect) {
    fm_str name = FM_STR(FM_KEY_SCHEMA_ID_HEADER);
    if (fm_message_header(effect->sent.message, name))
        fm_message_remove_header(copy_message(engine, effect), &engine->effects.arena, name);
}

static bool is_admitted(fm_engine *engine, const fm_effect *effect) {
    if (!engine->sink.admit) return true;
    fm_result result = fm_effects_result(&engine->effects, effect);
    return engine->sink.admit(engine->sink.context, &result, &engine->error);
}

static bool add_result(fm_engine *engine, const fm_effect *effect) {
    const fm_message *message = effect->sent.message;
    size_t bytes = effect->sent.key.length + effect->sent.value.length;
    for (size_t i = 0; i < message->header_count; i++)
        bytes += message->headers[i].name.length + message->headers[i].value.length;
    FM_PUSH(engine->effects.list, *effect);
    return fm_chain_count(engine, engine->pipeline->stage_count, bytes);
}

static bool fail(fm_engine *engine, fm_effects_mark before, const fm_value *record, fm_passage passage) {
    fm_effects_take_back(&engine->effects, before);
    return fm_failure_handle(engine, engine->pipeline->stage_count, engine->pipeline->errors.on_error, record,
                             passage);
}

bool fm_output_record(fm_engine *engine, const fm_value *record, fm_passage passage) {
    fm_effects_mark before = fm_effects_save(&engine->effects);
    fm_scope scope = fm_engine_scope(engine, record, passage.message);
    fm_effect effect = {FM_EFFECT_RESULT, .sent = {.message = passage.message}};
    if (engine->pipeline->output.key) drop_key_schema_id(engine, &effect);
    if (choose_target(&engine->pipeline->output, &scope, &effect.sent.target) &&
        write_key(engine, &scope, &effect.sent.key) && stamp(engine, &scope, true, &effect) &&
        write_value(engine, &scope, &effect) && is_admitted(engine, &effect))
        return add_result(engine, &effect);
    return fail(engine, before, record, passage);
}

bool fm_output_tombstone(fm_engine *engine, fm_passage passage) {
    fm_effects_mark before = fm_effects_save(&engine->effects);
    const fm_output_settings *output = &engine->pipeline->output;
    fm_value no_record = fm_null();
    fm_scope scope = fm_engine_scope(engine, &no_record, passage.message);
    fm_effect effect = {FM_EFFECT_RESULT, .sent = {.message = passage.message}};
    effect.sent.key = fm_effects_add_bytes(&engine->effects, passage.message->key);
    if (!has_key_to_delete(output, &effect, scope.error) || !stamp(engine, &scope, false, &effect))
        return fail(engine, before, NULL, passage);
    for (; effect.sent.target < output->targets.count; effect.sent.target++) {
        if (!is_admitted(engine, &effect)) return fail(engine, before, NULL, passage);
        if (!add_result(engine, &effect)) return false;
    }
    return true;
}
