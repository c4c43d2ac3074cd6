#include "core/engine/output.h"

#include "core/codec/avro/binary.h"
#include "core/codec/json/json.h"
#include "core/engine/output_timestamp.h"
#include "core/stage/places.h"

#include <inttypes.h>

struct fm_output {
    const fm_pipeline *pipeline;
    fm_encoder encoder;
    const fm_sink *sink;
    fm_effects *effects;
};

fm_output *fm_output_new(const fm_pipeline *pipeline, fm_encoder encoder, const fm_sink *sink,
                         fm_effects *effects) {
    fm_output *output = FM_NEW(fm_output);
    *output = (fm_output){pipeline, encoder, sink, effects};
    return output;
}

void fm_output_destroy(fm_output *output) {
    free(output);
}

static bool check_spellings(const fm_output_settings *output, const fm_scope *scope) {
    for (size_t i = 0; i < output->routes.count; i++)
        if (!fm_check_spellings(scope, output->routes.items[i].when)) return false;
    return (!output->timestamp || fm_check_spellings(scope, output->timestamp)) &&
           (!output->key || fm_check_spellings(scope, output->key)) &&
           (!output->tombstone_when || fm_check_spellings(scope, output->tombstone_when));
}

static bool choose_target(const fm_output_settings *output, const fm_scope *scope, size_t *target) {
    bool holds = false;
    for (size_t i = 0; i < output->routes.count && !holds; i++) {
        if (!fm_expression_test(output->routes.items[i].when, scope, &holds)) return false;
        if (holds) *target = output->routes.items[i].target;
    }
    return true;
}

static bool write_key(const fm_output *self, const fm_scope *scope, fm_span *key) {
    const fm_expression *expression = self->pipeline->output.key;
    fm_effects *effects = self->effects;
    fm_value value;
    if (!expression) {
        *key = fm_effects_add_bytes(effects, scope->message->key);
    } else if (!fm_expression_value(expression, scope, &value)) {
        return false;
    } else if (value.kind == FM_STRING) {
        *key = fm_effects_add_bytes(effects, fm_text(&value));
    } else if (value.kind != FM_NULL) {
        size_t start = fm_effects_bytes(effects)->length;
        fm_json_write(&value, fm_effects_bytes(effects));
        *key = fm_effects_span(effects, start);
    }
    return true;
}

/* A file lacks the keys that its records would have on Kafka, so there only `output.key` is judged. */
static bool has_key_to_delete(const fm_output_settings *output, const fm_outgoing *result, fm_error *error) {
    if (result->key.present) return true;
    if (!output->key && result->message->origin.partition == FM_NO_PARTITION) return true;
    if (!output->key)
        return fm_fail(error, FM_E_MISSING_FIELD,
                       "the message has no key, so its tombstone would delete nothing");
    const char *text = fm_expression_text(output->key);
    return fm_fail_at(error, FM_E_MISSING_FIELD, fm_expression_path(output->key) ? text : "",
                      "output.key (%s) is null or missing, so the tombstone would delete nothing", text);
}

static bool write_value(const fm_output *self, const fm_scope *scope, fm_outgoing *result) {
    fm_span *value = &result->value;
    const fm_pipeline *pipeline = self->pipeline;
    bool is_tombstone = false;
    if (pipeline->output.tombstone_when &&
        !fm_expression_test(pipeline->output.tombstone_when, scope, &is_tombstone))
        return false;
    if (is_tombstone) return has_key_to_delete(&pipeline->output, result, scope->error);
    if (fm_value_deeper_than(scope->record, (size_t)pipeline->limits.depth))
        return fm_fail(scope->error, FM_E_LIMIT_EXCEEDED,
                       "the result is nested deeper than %" PRId64 "; raise limits.depth",
                       pipeline->limits.depth);
    const fm_value *record = scope->record;
    if (!scope->has_no_binary && !self->encoder.takes_binary) record = fm_avro_spelled(scope->arena, record);
    fm_buffer *bytes = fm_effects_bytes(self->effects);
    size_t start = bytes->length;
    if (!self->encoder.encode(self->encoder.context, scope->arena,
                              pipeline->output.targets.items[result->target], record, bytes, scope->error))
        return false;
    *value = (fm_span){start, bytes->length - start, true};
    return value->length <= (size_t)pipeline->limits.message_size ||
           fm_fail(scope->error, FM_E_LIMIT_EXCEEDED,
                   "the result has %zu bytes, more than %" PRId64 "; raise limits.message_size",
                   value->length, pipeline->limits.message_size);
}

static fm_message *copy_message(const fm_output *self, fm_outgoing *result) {
    fm_message *copy = FM_ARENA_ARRAY(fm_effects_arena(self->effects), fm_message, 1);
    *copy = *result->message;
    result->message = copy;
    return copy;
}

static bool stamp(const fm_output *self, const fm_scope *scope, bool has_record, fm_outgoing *result) {
    const fm_output_settings *output = &self->pipeline->output;
    return output->timestamp_source <= FM_TIMESTAMP_INPUT ||
           fm_output_timestamp(output, scope, has_record, &copy_message(self, result)->timestamp_ms);
}

/* The header describes the input's key. */
static void drop_key_schema_id(const fm_output *self, fm_outgoing *result) {
    fm_str name = FM_STR(FM_KEY_SCHEMA_ID_HEADER);
    if (fm_message_header(result->message, name))
        fm_message_remove_header(copy_message(self, result), fm_effects_arena(self->effects), name);
}

static bool add_if_admitted(const fm_output *self, const fm_outgoing *result, size_t *bytes,
                            fm_error *error) {
    if (self->sink->admit) {
        fm_result made = fm_effects_result(self->effects, result);
        if (!self->sink->admit(self->sink->context, &made, error)) return false;
    }
    const fm_message *message = result->message;
    *bytes = result->key.length + result->value.length;
    for (size_t i = 0; i < message->header_count; i++)
        *bytes += message->headers[i].name.length + message->headers[i].value.length;
    fm_effects_add_result(self->effects, result);
    return true;
}

bool fm_output_record(const fm_output *output, const fm_scope *scope, size_t *bytes) {
    const fm_output_settings *settings = &output->pipeline->output;
    fm_outgoing result = {.message = scope->message};
    if (settings->key) drop_key_schema_id(output, &result);
    return check_spellings(settings, scope) && choose_target(settings, scope, &result.target) &&
           write_key(output, scope, &result.key) && stamp(output, scope, true, &result) &&
           write_value(output, scope, &result) && add_if_admitted(output, &result, bytes, scope->error);
}

bool fm_output_tombstone(const fm_output *output, const fm_scope *scope, size_t target, size_t *bytes) {
    fm_outgoing result = {.message = scope->message,
                          .target = target,
                          .key = fm_effects_add_bytes(output->effects, scope->message->key)};
    return has_key_to_delete(&output->pipeline->output, &result, scope->error) &&
           stamp(output, scope, false, &result) && add_if_admitted(output, &result, bytes, scope->error);
}
