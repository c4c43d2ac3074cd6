#include "core/codec/avro/compression.h"

#include <bzlib.h>
#include <lzma.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include "core/base/memory.h"

enum { STEP_BYTES = 64 << 10, RAW_DEFLATE = -15, CHECKSUM_BYTES = 4, XZ_MAX_MEMORY = 128 << 20 };

typedef enum { EXPANDED, DAMAGED, TOO_LARGE } outcome;

/* Streaming decoders fill `out` a step at a time until it is longer than `most`, so that no size which the
 * data claims is believed. */

static outcome expand_null(fm_str bytes, size_t max_bytes, fm_buffer *out) {
    if (out->length + bytes.length > max_bytes) return TOO_LARGE;
    fm_buffer_add(out, bytes);
    return EXPANDED;
}

static outcome judge(bool ended, size_t max_bytes, const fm_buffer *out) {
    return out->length > max_bytes ? TOO_LARGE : ended ? EXPANDED : DAMAGED;
}

/* Python's writers leave part of zlib's checksum after the stream, so what follows it is ignored. */
static outcome expand_deflate(fm_str bytes, size_t max_bytes, fm_buffer *out) {
    z_stream stream = {.next_in = (Bytef *)bytes.data, .avail_in = (uInt)bytes.length};
    int status = inflateInit2(&stream, RAW_DEFLATE);
    while (status == Z_OK && out->length <= max_bytes) {
        stream.next_out = (Bytef *)fm_buffer_reserve(out, stream.avail_out = STEP_BYTES);
        status = inflate(&stream, Z_NO_FLUSH);
        out->length += STEP_BYTES - stream.avail_out;
    }
    inflateEnd(&stream);
    return judge(status == Z_STREAM_END, max_bytes, out);
}

static uint32_t checksum_of(const char *bytes, size_t length) {
    return __builtin_bswap32((uint32_t)crc32_z(0, (const Bytef *)bytes, length));
}

static outcome expand_snappy(fm_str bytes, size_t max_bytes, fm_buffer *out) {
    if (bytes.length < CHECKSUM_BYTES) return DAMAGED;
    size_t packed = bytes.length - CHECKSUM_BYTES, length;
    if (snappy_validate_compressed_buffer(bytes.data, packed) != SNAPPY_OK ||
        snappy_uncompressed_length(bytes.data, packed, &length) != SNAPPY_OK)
        return DAMAGED;
    if (out->length + length > max_bytes) return TOO_LARGE;
    char *start = fm_buffer_reserve(out, length);
    if (snappy_uncompress(bytes.data, packed, start, &length) != SNAPPY_OK) return DAMAGED;
    out->length += length;
    uint32_t checksum = checksum_of(start, length);
    return memcmp(&checksum, bytes.data + packed, CHECKSUM_BYTES) == 0 ? EXPANDED : DAMAGED;
}

static outcome expand_zstandard(fm_str bytes, size_t max_bytes, fm_buffer *out) {
    ZSTD_DStream *stream = ZSTD_createDStream();
    ZSTD_inBuffer input = {bytes.data, bytes.length, 0};
    size_t status;
    bool more;
    do {
        ZSTD_outBuffer output = {fm_buffer_reserve(out, STEP_BYTES), STEP_BYTES, 0};
        status = ZSTD_decompressStream(stream, &output, &input);
        out->length += output.pos;
        more = input.pos < input.size || (status && output.pos == STEP_BYTES);
    } while (more && !ZSTD_isError(status) && out->length <= max_bytes);
    ZSTD_freeDStream(stream);
    return judge(status == 0, max_bytes, out);
}

static outcome expand_bzip2(fm_str bytes, size_t max_bytes, fm_buffer *out) {
    bz_stream stream = {.next_in = (char *)bytes.data, .avail_in = (unsigned)bytes.length};
    int status = BZ2_bzDecompressInit(&stream, 0, 0);
    while (status == BZ_OK && !stream.avail_out && out->length <= max_bytes) {
        stream.next_out = fm_buffer_reserve(out, stream.avail_out = STEP_BYTES);
        status = BZ2_bzDecompress(&stream);
        out->length += STEP_BYTES - stream.avail_out;
    }
    BZ2_bzDecompressEnd(&stream);
    return judge(status == BZ_STREAM_END && !stream.avail_in, max_bytes, out);
}

static outcome expand_xz(fm_str bytes, size_t max_bytes, fm_buffer *out) {
    lzma_stream stream = {.next_in = (const uint8_t *)bytes.data, .avail_in = bytes.length};
    lzma_ret status = lzma_stream_decoder(&stream, XZ_MAX_MEMORY, LZMA_CONCATENATED);
    while (status == LZMA_OK && out->length <= max_bytes) {
        stream.next_out = (uint8_t *)fm_buffer_reserve(out, stream.avail_out = STEP_BYTES);
        status = lzma_code(&stream, LZMA_FINISH);
        out->length += STEP_BYTES - stream.avail_out;
    }
    lzma_end(&stream);
    return judge(status == LZMA_STREAM_END, max_bytes, out);
}

static const struct {
    const char *name; /* As in a header's avro.codec. */
    outcome (*expand)(fm_str bytes, size_t max_bytes, fm_buffer *out);
} codecs[FM_AVRO_CODEC_COUNT] = {
    {"null", expand_null},           {"deflate", expand_deflate}, {"snappy", expand_snappy},
    {"zstandard", expand_zstandard}, {"bzip2", expand_bzip2},     {"xz", expand_xz},
};

bool fm_avro_codec_named(fm_str name, fm_avro_codec *codec) {
    for (*codec = 0; *codec < FM_AVRO_CODEC_COUNT; ++*codec)
        if (fm_str_equal(name, fm_str_of(codecs[*codec].name))) return true;
    return false;
}

bool fm_avro_expand(fm_avro_codec codec, fm_str bytes, size_t max_bytes, fm_buffer *out, fm_error *error) {
    outcome result = codecs[codec].expand(bytes, out->length + max_bytes, out);
    if (result == TOO_LARGE)
        return fm_fail(error, FM_E_LIMIT_EXCEEDED, "Avro blocks expand to more than limits.message_size");
    return result == EXPANDED ||
           fm_fail(error, FM_E_INVALID_AVRO, "a block's %s data is damaged", codecs[codec].name);
}
