/* Turns a record into a result: its topic, key and bytes. */
#include "core/codec/json.h"
#include "core/engine/internal.h"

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

static bool write_value(fm_engine *engine, const fm_scope *scope, size_t target, fm_span *value) {
    const fm_pipeline *pipeline = engine->pipeline;
    bool is_tombstone = false;
    if (pipeline->output.tombstone_when &&
        !fm_expression_test(pipeline->output.tombstone_when, scope, &is_tombstone))
        return false;
    if (is_tombstone) return true;
    if (fm_value_deeper_than(scope->record, (size_t)pipeline->limits.depth))
        return fm_fail(scope->error, FM_E_LIMIT_EXCEEDED,
                       "the result is nested deeper than %" PRId64 "; raise limits.depth",
                       pipeline->limits.depth);
    size_t start = engine->effects.bytes.length;
    if (!engine->encoder.encode(engine->encoder.context, scope->arena, pipeline->output.targets.items[target],
                                scope->record, &engine->effects.bytes, scope->error))
        return false;
    *value = fm_effects_span(&engine->effects, start);
    return value->length <= (size_t)pipeline->limits.message_size ||
           fm_fail(scope->error, FM_E_LIMIT_EXCEEDED,
                   "the result has %zu bytes, more than %" PRId64 "; raise limits.message_size",
                   value->length, pipeline->limits.message_size);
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
    if (choose_target(&engine->pipeline->output, &scope, &effect.sent.target) &&
        write_key(engine, &scope, &effect.sent.key) &&
        write_value(engine, &scope, effect.sent.target, &effect.sent.value) && is_admitted(engine, &effect))
        return add_result(engine, &effect);
    return fail(engine, before, record, passage);
}

bool fm_output_tombstone(fm_engine *engine, fm_passage passage) {
    fm_effects_mark before = fm_effects_save(&engine->effects);
    fm_span key = fm_effects_add_bytes(&engine->effects, passage.message->key);
    for (size_t target = 0; target < engine->pipeline->output.targets.count; target++) {
        fm_effect effect = {FM_EFFECT_RESULT, .sent = {passage.message, target, key, {0}}};
        if (!is_admitted(engine, &effect)) return fail(engine, before, NULL, passage);
        if (!add_result(engine, &effect)) return false;
    }
    return true;
}
