/* The decoder's way for the usual scalars: short, valid and needing no promotion. Whatever it declines, the
 * decoder reads again with all its checks, so nothing here reports an error. */
#pragma once

#include <math.h>

#include "core/codec/avro/binary.h"
#include "core/codec/avro/cursor.h"
#include "core/codec/avro/logical.h"
#include "core/codec/avro/plan.h"
#include "core/codec/json/scan.h"
#include "core/record/digits.h"

enum {
    /* So many bytes are read at a value's start: a branch, a length and short text. */
    FM_AVRO_LOOK_AHEAD = FM_AVRO_BINARY_ROOM + 2,
    /* No usual value takes in this byte, so it can fill the look-ahead past the data's end. */
    FM_AVRO_FILLER = 0xFF,
    /* More than the text of any integer, time, float or double. */
    FM_AVRO_MAX_SCALAR_TEXT = 48,
};

_Static_assert((int)FM_AVRO_LOOK_AHEAD >= FM_PADDED_BYTES + 2 && (int)FM_DIGITS_ROOM >= FM_PADDED_BYTES,
               "usual text is padded");

#define FM_AVRO_INLINE static inline __attribute__((always_inline))

/* Values are set member by member: copying one whole, just after it was built, stalls the processor. */
FM_AVRO_INLINE void fm_avro_set_head(fm_value *value, uint8_t kind, bool plain, size_t length) {
    value->kind = kind;
    value->hints = 0;
    value->plain = plain;
    value->branches = 0;
    value->length = (uint32_t)length;
}

FM_AVRO_INLINE void fm_avro_set_text(fm_value *value, uint8_t kind, bool plain, fm_str text) {
    fm_avro_set_head(value, kind, plain, text.length);
    value->text = text.data;
}

/* Whether text of under 32 bytes is ASCII and, if it is to be `plain`, needs no escape in JSON. */
FM_AVRO_INLINE bool fm_avro_is_simple_text(fm_str text, bool plain) {
#ifdef __x86_64__
    const __m128i *halves = (const __m128i *)text.data;
    uint64_t stops = plain ? fm_json_stops(text.data) | fm_json_stops(text.data + 16) << 16
                           : (unsigned)_mm_movemask_epi8(_mm_loadu_si128(halves)) |
                                 (unsigned)_mm_movemask_epi8(_mm_loadu_si128(halves + 1)) << 16;
    return (size_t)__builtin_ctzll(stops | 1ULL << 32) >= text.length;
#else
    (void)plain;
    return fm_json_scan(text.data, text.data + text.length) == text.data + text.length;
#endif
}

/* The length of a number in its shortest encoding and of at most `max_bytes`, up to 8. Otherwise 0. */
FM_AVRO_INLINE size_t fm_avro_usual_length(const char *at, size_t max_bytes) {
    uint64_t ends = ~fm_avro_word_at(at) & 0x8080808080808080;
    if (!ends) return 0;
    size_t last = (size_t)__builtin_ctzll(ends) / 8;
    return last < max_bytes && (at[last] || !last) ? last + 1 : 0;
}

/* Gathers the low seven bits of each byte. */
FM_AVRO_INLINE int64_t fm_avro_usual_long(const char *at, size_t length) {
    uint64_t bits = fm_avro_word_at(at) & (0x7F7F7F7F7F7F7F7F >> (64 - 8 * length));
    bits = (bits & 0x007F007F007F007F) | (bits & 0x7F007F007F007F00) >> 1;
    bits = (bits & 0x00003FFF00003FFF) | (bits & 0x3FFF00003FFF0000) >> 2;
    bits = (bits & 0x000000000FFFFFFF) | (bits & 0x0FFFFFFF00000000) >> 4;
    return (int64_t)((bits >> 1) ^ -(bits & 1));
}

FM_AVRO_INLINE void fm_avro_set_padded(fm_value *value, uint8_t kind, const char *start, const char *end) {
    fm_avro_set_text(value, kind, kind == FM_STRING, (fm_str){start, (size_t)(end - start)});
    value->padded = true;
}

/* The branch that a union's index of one byte picks, or NULL. */
FM_AVRO_INLINE const fm_avro_plan *fm_avro_usual_branch(const fm_avro_plan *choice, const char *at) {
    size_t byte = (unsigned char)*at;
    return byte & 0x81 || byte / 2 >= choice->written->count ? NULL : choice->branches[byte / 2];
}

/* Gives the value's end, or NULL if it is not usual. Takes its size off the cursor, and leaves the caller to
 * see whether any is left. */
FM_AVRO_INLINE const char *fm_avro_read_usual(fm_avro_cursor *in, fm_arena *arena, const char *at,
                                              const fm_avro_plan *plan, bool keeps_binary, fm_value *value) {
    if (__builtin_expect(plan->form == FM_AVRO_TEXT, true)) {
        size_t byte = (unsigned char)*at;
        fm_str text = {at + 1, byte / 2};
        if (byte & 0xC1 || !fm_avro_is_simple_text(text, !keeps_binary)) return NULL;
        if (keeps_binary)
            fm_avro_set_text(value, FM_BINARY_STRING, false, (fm_str){at, 1 + text.length});
        else
            fm_avro_set_padded(value, FM_STRING, text.data, text.data + text.length);
        in->size_left -= (int64_t)text.length;
        return text.data + text.length;
    }
    fm_str bytes = {at, sizeof(double)};
    if (plan->form == FM_AVRO_INTEGER) {
        /* Four bytes hold 28 bits, so such an int is in range. */
        if (!(bytes.length = fm_avro_usual_length(at, plan->base == FM_TYPE_INT ? 4 : 8))) return NULL;
        fm_logical_type logical = plan->type->logical;
        if (keeps_binary) {
            fm_avro_set_text(value, logical ? FM_BINARY_STRING : FM_BINARY_NUMBER, false, bytes);
        } else if (logical) {
            fm_str text;
            fm_avro_time_read(arena, logical, fm_avro_usual_long(at, bytes.length), &text);
            fm_avro_set_text(value, FM_STRING, true, text);
        } else {
            char *text = fm_arena_alloc(arena, FM_DIGITS_ROOM);
            fm_avro_set_padded(value, FM_NUMBER, text,
                               fm_put_integer(text, fm_avro_usual_long(at, bytes.length)));
        }
    } else if (plan->form == FM_AVRO_DOUBLE) {
        if (in->end - at < (ptrdiff_t)bytes.length || !isfinite(fm_avro_double_at(at))) return NULL;
        if (keeps_binary) {
            fm_avro_set_text(value, FM_BINARY_NUMBER, false, bytes);
        } else {
            char *text = fm_arena_alloc(arena, FM_DIGITS_ROOM),
                 *end = fm_put_short_decimal(text, fm_avro_double_at(at));
            if (!end) return NULL;
            fm_avro_set_padded(value, FM_NUMBER, text, end);
        }
    } else if (plan->form == FM_AVRO_NULL) {
        fm_avro_set_text(value, FM_NULL, false, (fm_str){0});
        return at;
    } else if (plan->form == FM_AVRO_BOOLEAN && (unsigned char)*at <= 1) {
        fm_avro_set_head(value, FM_BOOL, false, 0);
        value->boolean = *at;
        return at + 1;
    } else {
        return NULL;
    }
    in->size_left -= keeps_binary ? FM_AVRO_MAX_SCALAR_TEXT : value->length;
    return at + bytes.length;
}
