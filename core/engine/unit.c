/* How a message ends: whole, as a single letter, or with no effect at all. */
#include "core/engine/internal.h"

fm_unit fm_unit_begin(fm_engine *engine, size_t stage, const fm_value *record, const fm_message *message) {
    engine->used = (fm_usage){0};
    return (fm_unit){fm_effects_save(&engine->effects), record, stage, message};
}

bool fm_unit_end(fm_engine *engine, const fm_unit *unit) {
    if (!engine->halt && engine->merges_within_messages) fm_merge_within_message(engine, unit->start.count);
    if (engine->halt != FM_HALT_LIMIT) return !engine->halt;
    fm_effects_take_back(&engine->effects, unit->start);
    engine->halt = FM_HALT_NONE;
    engine->used = (fm_usage){0};
    /* A record's letter names the stage that a replay must resume at. */
    return fm_failure_settle(engine, unit->record ? unit->stage : engine->halt_stage,
                             engine->pipeline->errors.on_error, unit->record,
                             (fm_passage){unit->message, !unit->record});
}

static void deliver(fm_engine *engine, const fm_effect *effect) {
    const fm_sink *sink = &engine->sink;
    switch (effect->kind) {
    case FM_EFFECT_RESULT: {
        fm_result result = fm_effects_result(&engine->effects, effect);
        sink->result(sink->context, &result);
        break;
    }
    case FM_EFFECT_LETTER: sink->letter(sink->context, effect->letter); break;
    case FM_EFFECT_DISCARD:
        if (sink->discard) sink->discard(sink->context, effect->counted.stage, effect->counted.reason);
        break;
    case FM_EFFECT_CLOSED:
        if (sink->closed)
            sink->closed(sink->context, effect->counted.stage, effect->counted.reason,
                         effect->counted.members);
        break;
    case FM_EFFECT_HAND_OVER:
        engine->stream->settings.hand_over(engine->stream->settings.context,
                                           fm_effects_text(&engine->effects, effect->sent.key),
                                           fm_effects_text(&engine->effects, effect->sent.value));
        break;
    case FM_EFFECT_MEMBER: break;
    }
}

fm_outcome fm_engine_conclude(fm_engine *engine) {
    fm_halt halt = engine->halt;
    assert(halt != FM_HALT_LIMIT);
    for (size_t i = 0; !halt && i < engine->effects.list.count; i++)
        deliver(engine, &engine->effects.list.items[i]);
    fm_effects_clear(&engine->effects);
    fm_arena_reset(&engine->arena);
    fm_buffer_reset(&engine->scratch);
    engine->halt = FM_HALT_NONE;
    engine->input = NULL;
    if (!halt) engine->spoiled = false;
    return !halt ? FM_DONE : halt == FM_HALT_WAIT ? FM_WAIT : FM_STOPPED;
}
