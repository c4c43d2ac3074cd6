/* What a message has caused so far. Nothing leaves until it ends, so that any part can be taken back. */
#pragma once

#include "core/engine/engine.h"

/* A record's way through the chain. */
typedef struct {
    const fm_message *message; /* Lasts until the effects are delivered. */
    /* The record is all of the input message, so its letter is the original and nothing rewinds it. */
    bool whole;
} fm_passage;

/* A record that waits for a merge. */
typedef struct {
    size_t stage;
    fm_value record;
    fm_passage passage;
    fm_str key;
    size_t size;           /* As JSON. */
    int64_t earlier_count; /* Above zero if it is an incomplete group of that many, replayed. */
} fm_member;

typedef enum {
    FM_EFFECT_RESULT,
    FM_EFFECT_LETTER,
    FM_EFFECT_DISCARD,
    FM_EFFECT_CLOSED,
    FM_EFFECT_MEMBER,
    FM_EFFECT_HAND_OVER
} fm_effect_kind;

/* A stretch of the effects' bytes, which move as they grow. */
typedef struct {
    size_t start, length;
    bool present;
} fm_span;

typedef struct {
    fm_effect_kind kind;
    union {
        struct {
            const fm_message *message;
            size_t target;
            fm_span key, value;
        } sent; /* A result or a hand-over. */
        const fm_letter *letter;
        struct {
            const char *stage, *reason;
            int64_t members;
        } counted; /* A discard or a closed group. */
        const fm_member *member;
    };
} fm_effect;

typedef struct {
    FM_VECTOR(fm_effect) list;
    fm_buffer bytes;
    fm_arena arena; /* For all else that effects point to. It is never rewound. */
} fm_effects;

typedef struct {
    size_t count, bytes;
} fm_effects_mark;

static inline fm_effects_mark fm_effects_save(const fm_effects *effects) {
    return (fm_effects_mark){effects->list.count, effects->bytes.length};
}

static inline void fm_effects_take_back(fm_effects *effects, fm_effects_mark mark) {
    effects->list.count = mark.count;
    effects->bytes.length = mark.bytes;
}

/* The bytes added since `start`. */
static inline fm_span fm_effects_span(const fm_effects *effects, size_t start) {
    return (fm_span){start, effects->bytes.length - start, true};
}

fm_span fm_effects_add_bytes(fm_effects *effects, fm_str bytes);
/* Valid until more bytes are added. */
fm_str fm_effects_text(const fm_effects *effects, fm_span span);
fm_result fm_effects_result(const fm_effects *effects, const fm_effect *effect);
void fm_effects_clear(fm_effects *effects);
void fm_effects_free(fm_effects *effects);
