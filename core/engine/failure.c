/* The error policy: a dead letter, a discard, a stop, or going on unchanged. */
#include "core/codec/json/json.h"
#include "core/config/secret.h"
#include "core/engine/internal.h"

#include <inttypes.h>

static fm_str keep_scratch(fm_engine *engine) {
    fm_str kept = fm_arena_copy(&engine->effects.arena, fm_buffer_text(&engine->scratch));
    fm_buffer_reset(&engine->scratch);
    return kept;
}

static size_t add_letter(fm_engine *engine, size_t stage, const fm_value *record, fm_passage passage) {
    fm_texts secrets = engine->pipeline->secrets;
    engine->scratch.length = 0;
    fm_secrets_mask(fm_str_of(engine->error.message), secrets.items, secrets.count, &engine->scratch);
    fm_letter *letter = FM_ARENA_ARRAY(&engine->effects.arena, fm_letter, 1);
    *letter = (fm_letter){.message = passage.whole ? *engine->input : *passage.message,
                          .code = engine->error.code,
                          .reason = keep_scratch(engine),
                          .path = fm_arena_copy(&engine->effects.arena, fm_str_of(engine->error.path)),
                          .stage = fm_stage_name(engine, stage),
                          .payload = passage.whole ? FM_PAYLOAD_ORIGINAL : FM_PAYLOAD_RECORD,
                          .pipeline = engine->pipeline->name};
    letter->message.attempts++;
    if (!passage.whole) {
        fm_json_write(record, &engine->scratch);
        letter->message.value = keep_scratch(engine);
        fm_types_describe(engine->types, record, &engine->scratch);
        if (engine->scratch.length) letter->types = keep_scratch(engine);
    }
    FM_PUSH(engine->effects.list, (fm_effect){FM_EFFECT_LETTER, .letter = letter});
    return passage.whole ? 0 : letter->message.value.length + fm_message_size(&letter->message);
}

static bool stop(fm_engine *engine, size_t stage, const fm_origin *origin) {
    fm_error *error = &engine->error;
    const char *code = fm_code_name(error->code), *name = fm_stage_name(engine, stage).data;
    engine->halt = FM_HALT_STOP;
    if (origin->partition == FM_NO_PARTITION)
        return fm_fail(error, error->code, "stopped at %.*s:%" PRId64 " (on_error: stop): %s in %s: %s",
                       FM_STR_ARG(origin->source), origin->offset, code, name, error->message);
    /* A worker's log is read more widely than its topics, and the message may quote the record. */
    return fm_fail(error, error->code,
                   "stopped at %.*s partition %d offset %" PRId64 " (on_error: stop): %s in %s%s%s. "
                   "With on_error: error, a dead letter gives the cause",
                   FM_STR_ARG(origin->source), origin->partition, origin->offset, code, name,
                   error->path[0] ? " at " : "", error->path);
}

static fm_passage with_tags(fm_engine *engine, size_t stage, fm_passage passage) {
    if (stage >= engine->pipeline->stage_count) return passage;
    fm_texts tags = engine->pipeline->stages[stage].tags_on_failure;
    if (!tags.count) return passage;
    fm_message *tagged = FM_ARENA_ARRAY(&engine->effects.arena, fm_message, 1);
    *tagged = *passage.message;
    for (size_t i = 0; i < tags.count; i++)
        fm_message_add_tag(tagged, &engine->effects.arena, tags.items[i]);
    return (fm_passage){tagged, passage.whole};
}

bool fm_failure_settle(fm_engine *engine, size_t stage, fm_on_error policy, const fm_value *record,
                       fm_passage passage) {
    switch (policy) {
    case FM_ON_ERROR_DISCARD: return fm_chain_discard(engine, stage, fm_code_name(engine->error.code));
    case FM_ON_ERROR_STOP: return stop(engine, stage, &passage.message->origin);
    case FM_ON_ERROR_PASS: return fm_chain_run(engine, stage + 1, record, with_tags(engine, stage, passage));
    case FM_ON_ERROR_LETTER: break;
    }
    /* No limit replaces a limit's own letter, or one whose members were counted on their way in. */
    bool is_exempt = engine->error.code == FM_E_LIMIT_EXCEEDED || engine->error.code == FM_E_INCOMPLETE_GROUP;
    size_t bytes = add_letter(engine, stage, record, with_tags(engine, stage, passage));
    return is_exempt || fm_chain_count(engine, stage, bytes);
}

bool fm_failure_handle(fm_engine *engine, size_t stage, fm_on_error policy, const fm_value *record,
                       fm_passage passage) {
    engine->halt_stage = stage;
    switch (engine->error.code) {
    case FM_E_LIMIT_EXCEEDED: engine->halt = FM_HALT_LIMIT; return false;
    case FM_E_UNAVAILABLE: engine->halt = FM_HALT_WAIT; return false;
    case FM_E_FATAL: engine->halt = FM_HALT_STOP; return false;
    default: return fm_failure_settle(engine, stage, policy, record, passage);
    }
}
