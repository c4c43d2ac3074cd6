/* Most values are short strings or numbers, which one look at a block of bytes takes whole. */
#pragma once

#include "core/codec/json/scan.h"
#include "core/record/value.h"

/* The first position of this text at which fm_json_read_short may not be called. */
static inline const char *fm_json_short_limit(const char *start, const char *end) {
    return fm_json_simd && end - start > FM_PADDED_BYTES ? end - FM_PADDED_BYTES : start;
}

/* Moves past the value if it is one of those. Everything else, and every fault, is left to the grammar. */
static inline __attribute__((always_inline)) bool fm_json_read_short(const char **at, fm_value *value) {
#ifdef __x86_64__
    const char *start = *at;
    if (*start == '"') {
        unsigned stops = fm_json_stops(++start);
        if (!stops && !(stops = fm_json_stops(start + 16) << 16)) return false;
        size_t length = (unsigned)__builtin_ctz(stops);
        if (start[length] != '"') return false;
        fm_value_set(value, (fm_value){.kind = FM_STRING, .plain = true, .padded = true}, length, start);
        *at = start + length + 1;
        return true;
    }
    if (*start < '1' || *start > '9') return false;
    unsigned others = fm_json_non_digits(start) | 3U << 16;
    size_t length = (unsigned)__builtin_ctz(others);
    if (start[length] == '.') {
        size_t point = length;
        length = (unsigned)__builtin_ctz(others & (others - 1));
        if (length == point + 1) return false;
    }
    if (length >= 16 || (start[length] | 0x20) == 'e') return false;
    fm_value_set(value, (fm_value){.kind = FM_NUMBER, .plain = true, .padded = true}, length, start);
    *at = start + length;
    return true;
#else
    (void)at, (void)value;
    return false;
#endif
}
