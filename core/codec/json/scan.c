#include "core/codec/json/scan.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

bool fm_json_simd = true;

static bool word_has_stop(const char *at) {
    const uint64_t ones = 0x0101010101010101;
    uint64_t word;
    memcpy(&word, at, sizeof word);
    /* Among ASCII bytes, a subtraction sets a top bit only if some byte is below what it loses. */
    uint64_t borrows = (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    return (word | borrows) & ones * 0x80;
}

const char *fm_json_scan_portable(const char *at, const char *end) {
    while (end - at >= 8 && !word_has_stop(at))
        at += 8;
    while (at < end && (signed char)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}

#ifdef __x86_64__
static const char *scan_sse2(const char *at, const char *end) {
    for (; end - at >= 16; at += 16) {
        unsigned stops = fm_json_stops(at);
        if (stops) return at + __builtin_ctz(stops);
    }
    return fm_json_scan_portable(at, end);
}

__attribute__((target("avx2"))) static const char *scan_avx2(const char *at, const char *end) {
    for (; end - at >= 32; at += 32) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)at);
        __m256i marks = _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')),
                                        _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\')));
        __m256i low = _mm256_cmpgt_epi8(_mm256_set1_epi8(' '), bytes);
        unsigned stops = (unsigned)_mm256_movemask_epi8(_mm256_or_si256(marks, low));
        if (stops) return at + __builtin_ctz(stops);
    }
    _mm256_zeroupper(); /* SSE2 code is slow while the upper halves are in use. */
    return scan_sse2(at, end);
}

const char *fm_json_scan_long(const char *at, const char *end) {
    return __builtin_cpu_supports("avx2") ? scan_avx2(at, end) : scan_sse2(at, end);
}
#endif
