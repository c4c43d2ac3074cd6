#include "core/engine/input.h"

#include <inttypes.h>

static void fail(fm_chain *chain, const fm_message *message) {
    fm_chain_fail(chain, FM_AT_INPUT, NULL, (fm_record_context){message, true});
}

static void take_tombstone(fm_chain *chain, const fm_message *message) {
    switch (fm_chain_pipeline(chain)->input.tombstones) {
    case FM_TOMBSTONES_FORWARD: fm_chain_forward_tombstone(chain, (fm_record_context){message, true}); break;
    case FM_TOMBSTONES_DISCARD: fm_chain_discard(chain, FM_AT_INPUT, "tombstone"); break;
    case FM_TOMBSTONES_ERROR:
        fm_error_set(fm_chain_error(chain), FM_E_TOMBSTONE,
                     "the message has no value; set input.tombstones to discard to drop such messages");
        fail(chain, message);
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

static void take_values(fm_chain *chain, const fm_message *message, const fm_value *values,
                        size_t value_count) {
    const fm_input_settings *input = &fm_chain_pipeline(chain)->input;
    size_t total = 0, count;
    for (size_t i = 0; i < value_count; i++) {
        records_of(input, &values[i], &count);
        total += count;
    }
    if (!total) fm_chain_discard(chain, FM_AT_INPUT, "empty_batch");
    fm_record_context context = {message, total == 1};
    fm_arena *arena = &fm_chain_workspace(chain)->arena;
    fm_arena_mark mark = fm_arena_save(arena);
    for (size_t i = 0; i < value_count; i++) {
        const fm_value *records = records_of(input, &values[i], &count);
        for (size_t r = 0; r < count; r++) {
            if (!fm_chain_run(chain, 0, &records[r], context)) return;
            if (!context.whole) fm_arena_rewind(arena, mark);
        }
    }
}

static bool is_within_size(fm_chain *chain, const fm_message *message) {
    int64_t max_size = fm_chain_pipeline(chain)->limits.message_size;
    return message->value.length <= (size_t)max_size ||
           fm_fail(fm_chain_error(chain), FM_E_LIMIT_EXCEEDED,
                   "the message has %zu bytes, more than %" PRId64 "; raise limits.message_size",
                   message->value.length, max_size);
}

fm_limit_scope fm_input_decode(fm_chain *chain, const fm_decoder *decoder, const fm_message *message) {
    fm_limit_scope scope = fm_chain_begin(chain, message);
    fm_value values;
    if (!message->value.data)
        take_tombstone(chain, scope.message);
    else if (is_within_size(chain, message) &&
             decoder->decode(decoder->context, &fm_chain_workspace(chain)->arena, message, &values,
                             fm_chain_error(chain)))
        take_values(chain, scope.message, values.items, values.length);
    else
        fail(chain, scope.message);
    return scope;
}

fm_limit_scope fm_input_take(fm_chain *chain, const fm_message *message, const fm_value *value) {
    fm_limit_scope scope = fm_chain_begin(chain, message);
    if (is_within_size(chain, message))
        take_values(chain, scope.message, value, 1);
    else
        fail(chain, scope.message);
    return scope;
}

fm_limit_scope fm_input_fail(fm_chain *chain, const fm_message *message, const fm_error *error) {
    fm_limit_scope scope = fm_chain_begin(chain, message);
    *fm_chain_error(chain) = *error;
    fail(chain, scope.message);
    return scope;
}
