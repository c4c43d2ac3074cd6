/* The two shapes that Avro's binary encoding is made of: zigzag integers, and bytes after their length. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/copy.h"

/* Floats are copied as they lie in memory. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Avro's floats are little-endian");

#define FM_SINGLE_OBJECT_MAGIC "\xC3\x01"

enum { FM_AVRO_LONG_BYTES = 10 };
/* How many values that take no bytes a message or block may hold, beyond one for each of its bytes. */
enum { FM_AVRO_WEIGHTLESS_VALUES = 1 << 20 };

/* Returns the end of what it wrote. */
static inline char *fm_avro_put_long(char *out, int64_t number) {
    uint64_t rest = ((uint64_t)number << 1) ^ -((uint64_t)number >> 63);
    for (; rest >= 0x80; rest >>= 7)
        *out++ = (char)(rest | 0x80);
    *out++ = (char)rest;
    return out;
}

static inline void fm_avro_add_long(fm_buffer *out, int64_t number) {
    char *end = fm_avro_put_long(fm_buffer_reserve(out, FM_AVRO_LONG_BYTES), number);
    out->length = (size_t)(end - out->data);
}

static inline __attribute__((always_inline)) void fm_avro_add_bytes(fm_buffer *out, fm_str bytes) {
    char *start = fm_buffer_reserve(out, FM_AVRO_LONG_BYTES + bytes.length);
    if (bytes.length < 64)
        *start++ = (char)(2 * bytes.length);
    else
        start = fm_avro_put_long(start, (int64_t)bytes.length);
    out->length = (size_t)(start - out->data) + bytes.length;
    fm_copy_bytes(start, bytes);
}

static inline uint64_t fm_avro_word_at(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

static inline float fm_avro_float_at(const char *at) {
    float number;
    memcpy(&number, at, sizeof number);
    return number;
}

static inline double fm_avro_double_at(const char *at) {
    double number;
    memcpy(&number, at, sizeof number);
    return number;
}

/* False if the number passes `end` or 64 bits; only in the first case is `*at` then at `end`. */
static inline bool fm_avro_take_long(const char **at, const char *end, int64_t *number) {
    const char *next = *at;
    uint64_t zigzag = 0;
    for (unsigned shift = 0; next < end; shift += 7) {
        uint64_t byte = (unsigned char)*next++;
        if (shift == 63 && byte > 1) return false;
        zigzag |= (byte & 0x7F) << shift;
        if (byte < 0x80) {
            *number = (int64_t)((zigzag >> 1) ^ -(zigzag & 1));
            *at = next;
            return true;
        }
    }
    *at = end;
    return false;
}
