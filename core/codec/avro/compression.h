/* The codecs of Avro containers, for reading. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

typedef enum {
    FM_AVRO_CODEC_NULL,
    FM_AVRO_CODEC_DEFLATE,
    FM_AVRO_CODEC_SNAPPY,
    FM_AVRO_CODEC_ZSTANDARD,
    FM_AVRO_CODEC_BZIP2,
    FM_AVRO_CODEC_XZ,
    FM_AVRO_CODEC_COUNT
} fm_avro_codec;

bool fm_avro_codec_named(fm_str name, fm_avro_codec *codec);

/* Appends. Fails with invalid_avro, or with limit_exceeded past `max_bytes`. */
bool fm_avro_expand(fm_avro_codec codec, fm_str bytes, size_t max_bytes, fm_buffer *out, fm_error *error);
