/* A position in Avro data, with what the data may still cost. */
#pragma once

#include "core/base/error.h"
#include "core/codec/avro/node.h"
#include "core/codec/avro/wire.h"
#include "core/record/limits.h"

typedef struct {
    const char *start, *at, *end;
    const fm_limits *limits;
    int64_t depth_left;
    int64_t size_left; /* Counts no more than the values would take as JSON. */
    /* An item has a byte of its own unless it is weightless, so a false count fails before it costs. */
    uint64_t items_left, weightless_left;
    fm_error *error;
} fm_avro_cursor;

static inline fm_avro_cursor fm_avro_cursor_at(fm_str bytes, const fm_limits *limits, fm_error *error) {
    const char *start = bytes.data ? bytes.data : "";
    return (fm_avro_cursor){.start = start,
                            .at = start,
                            .end = start + bytes.length,
                            .limits = limits,
                            .depth_left = limits->depth,
                            .size_left = limits->message_size,
                            .items_left = bytes.length,
                            .weightless_left = bytes.length + FM_AVRO_WEIGHTLESS_VALUES,
                            .error = error};
}

/* These set the error and are false. */
bool fm_avro_malformed(fm_avro_cursor *cursor, const char *what) __attribute__((cold));
bool fm_avro_cut_short(fm_avro_cursor *cursor) __attribute__((cold));
bool fm_avro_over_limit(fm_avro_cursor *cursor) __attribute__((cold));

bool fm_avro_read_wide_long(fm_avro_cursor *cursor, int64_t *number);

static inline bool fm_avro_read_long(fm_avro_cursor *cursor, int64_t *number) {
    if (cursor->at == cursor->end || (signed char)*cursor->at < 0)
        return fm_avro_read_wide_long(cursor, number);
    int64_t zigzag = (unsigned char)*cursor->at++;
    *number = (zigzag >> 1) ^ -(zigzag & 1);
    return true;
}

static inline bool fm_avro_read_fixed(fm_avro_cursor *cursor, uint64_t length, fm_str *bytes) {
    *bytes = (fm_str){cursor->at, 0};
    if (length > (size_t)(cursor->end - cursor->at)) return fm_avro_cut_short(cursor);
    bytes->length = length;
    cursor->at += length;
    return true;
}

static inline bool fm_avro_read_bytes(fm_avro_cursor *cursor, fm_str *bytes) {
    int64_t length;
    if (!fm_avro_read_long(cursor, &length)) return false;
    if (length >= 0) return fm_avro_read_fixed(cursor, (uint64_t)length, bytes);
    fm_avro_malformed(cursor, "a length is negative");
    return false;
}

/* Of a union's branch or an enum's symbol. */
static inline bool fm_avro_read_index(fm_avro_cursor *cursor, const fm_type *type, int64_t *index) {
    return fm_avro_read_long(cursor, index) &&
           ((uint64_t)*index < type->count ||
            fm_avro_malformed(cursor, type->base == FM_TYPE_ENUM ? "an enum's index is out of range"
                                                                 : "a union's index is out of range"));
}

static inline bool fm_avro_spend(fm_avro_cursor *cursor, size_t size) {
    return (cursor->size_left -= (int64_t)size) >= 0 || fm_avro_over_limit(cursor);
}

/* Give the level back with depth_left++. */
static inline bool fm_avro_descend(fm_avro_cursor *cursor) {
    return --cursor->depth_left >= 0 || fm_avro_over_limit(cursor);
}

/* Pays for values before they are read. */
bool fm_avro_claim(fm_avro_cursor *cursor, uint64_t count, bool weightless);
/* Reads and claims the count of an array's or a map's next block, which is 0 at its end. */
bool fm_avro_read_count(fm_avro_cursor *cursor, const fm_type *collection, size_t *count);
/* Passes over one value. */
bool fm_avro_skip(fm_avro_cursor *cursor, const fm_type *type);
