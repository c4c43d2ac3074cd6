/* JSON without loss: map order, the spelling of numbers and U+0000 all survive. */
#pragma once

#include "core/codec/codec.h"
#include "core/record/limits.h"

/* Reads text that is exactly one value. The tree may borrow from `text`. Fails with invalid_json and the
 * position, or with limit_exceeded when containers nest more than `depth` deep. */
bool fm_json_read(fm_arena *arena, fm_str text, size_t depth, fm_value *value, fm_error *error);

typedef enum {
    FM_JSON_DONE,
    FM_JSON_EMPTY,      /* Nothing but white space. */
    FM_JSON_NEEDS_MORE, /* Call again with more text; double it, since the value is read anew. */
    FM_JSON_FAILED,
} fm_json_status;

/* Offsets in the text that was read. */
typedef struct {
    size_t start; /* Of the value, past white space and byte order marks. Always set. */
    size_t end;   /* Just past the value, or of the fault. */
} fm_json_span;

/* Reads the first value of text that may be cut short anywhere, unless it `is_whole`. Fails as fm_json_read
 * does; the message counts lines and columns from the value's start. Only FM_JSON_DONE uses the arena. As
 * with the decoders, maps may be shaped, and then last only for one message. */
fm_json_status fm_json_read_first(fm_arena *arena, fm_str text, bool is_whole, size_t depth, fm_value *value,
                                  fm_json_span *span, fm_error *error);

/* Appends compact JSON. */
void fm_json_write(const fm_value *value, fm_buffer *out);
/* The length that fm_json_write would append. */
size_t fm_json_size(const fm_value *value);
/* The same text, in an arena and terminated. */
fm_str fm_json_text(fm_arena *arena, const fm_value *value);

/* Confluent's JSON Schema serializer puts a zero byte and a schema's id before the text. */
enum { FM_REGISTRY_PREFIX_BYTES = 5 };
bool fm_json_has_registry_prefix(fm_str text);

/* For messages of one or more values. Both borrow the limits. The first skips the registry's prefix, and the
 * second refuses it. */
fm_decoder fm_json_decoder(const fm_limits *limits);
fm_decoder fm_json_raw_decoder(const fm_limits *limits);
fm_encoder fm_json_encoder(void);

/* Strings are scanned with the processor's widest instructions unless this switches to the portable code.
 * The results are the same. Call it before any thread starts. */
void fm_json_use_simd(bool use);
