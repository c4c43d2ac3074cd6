/* The codecs of Avro containers. */
#pragma once

#include "core/record/buffer.h"
#include "core/record/error.h"

typedef enum {
    FM_AVRO_CODEC_NULL,
    FM_AVRO_CODEC_DEFLATE,
    FM_AVRO_CODEC_SNAPPY,
    FM_AVRO_CODEC_ZSTANDARD,
    FM_AVRO_CODEC_BZIP2,
    FM_AVRO_CODEC_XZ,
    FM_AVRO_CODEC_COUNT
} fm_avro_codec;

/* As in a header's avro.codec; ends with NULL. */
extern const char *const fm_avro_codec_names[];
bool fm_avro_codec_named(fm_str name, fm_avro_codec *codec);

/* Both append. Expanding fails with invalid_avro, or with limit_exceeded past `most_bytes`. */
void fm_avro_compress(fm_avro_codec codec, fm_str bytes, fm_buffer *out);
bool fm_avro_expand(fm_avro_codec codec, fm_str bytes, size_t most_bytes, fm_buffer *out, fm_error *error);
