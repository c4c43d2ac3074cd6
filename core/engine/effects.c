#include "core/engine/effects.h"

enum { KEPT_EFFECTS = 4096 };

fm_span fm_effects_add_bytes(fm_effects *effects, fm_str bytes) {
    if (!bytes.data) return (fm_span){0};
    size_t start = effects->bytes.length;
    fm_buffer_add(&effects->bytes, bytes);
    return fm_effects_span(effects, start);
}

fm_str fm_effects_text(const fm_effects *effects, fm_span span) {
    if (!span.present) return (fm_str){0};
    return (fm_str){fm_buffer_text(&effects->bytes).data + span.start, span.length};
}

fm_result fm_effects_result(const fm_effects *effects, const fm_effect *effect) {
    fm_result result = {effect->sent.target, *effect->sent.message};
    result.message.key = fm_effects_text(effects, effect->sent.key);
    result.message.value = fm_effects_text(effects, effect->sent.value);
    return result;
}

void fm_effects_clear(fm_effects *effects) {
    if (effects->list.capacity > KEPT_EFFECTS) {
        free(effects->list.items);
        effects->list.items = NULL;
        effects->list.capacity = 0;
    }
    effects->list.count = 0;
    fm_buffer_reset(&effects->bytes);
    fm_arena_reset(&effects->arena);
}

void fm_effects_free(fm_effects *effects) {
    free(effects->list.items);
    fm_buffer_free(&effects->bytes);
    fm_arena_free(&effects->arena);
}
