/* Finds the end of a run of string bytes that need no attention: ASCII but for quotes, backslashes and
 * control characters. Nothing is read at or past `end`. */
#pragma once

#include "core/base/str.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

extern bool fm_json_simd;

static inline bool fm_json_is_space(char byte) {
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

const char *fm_json_scan_portable(const char *at, const char *end);

#ifdef __x86_64__
/* A bit for each of 16 bytes that ends a run. As signed bytes, those above ASCII are below a space too. */
static inline unsigned fm_json_stops(const char *at) {
    __m128i bytes = _mm_loadu_si128((const __m128i *)at);
    __m128i marks =
        _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
    return (unsigned)_mm_movemask_epi8(_mm_or_si128(marks, _mm_subs_epi8(bytes, _mm_set1_epi8(' '))));
}

/* A bit for each of 16 bytes that is no digit. */
static inline unsigned fm_json_non_digits(const char *at) {
    __m128i values = _mm_sub_epi8(_mm_loadu_si128((const __m128i *)at), _mm_set1_epi8('0'));
    return (unsigned)_mm_movemask_epi8(_mm_adds_epu8(values, _mm_set1_epi8(INT8_MAX - 9)));
}

const char *fm_json_scan_long(const char *at, const char *end);
#endif

static inline const char *fm_json_scan(const char *at, const char *end) {
#ifdef __x86_64__
    /* Most strings end within 16 bytes, and cost no call. */
    if (fm_json_simd && end - at >= 16) {
        unsigned stops = fm_json_stops(at);
        return stops ? at + __builtin_ctz(stops) : fm_json_scan_long(at + 16, end);
    }
#endif
    return fm_json_scan_portable(at, end);
}
