/* Avro object container files: a header, then blocks of data that each end in the header's marker. */
#pragma once

#include "core/codec/avro/compression.h"
#include "core/codec/avro/decode.h"

#define FM_AVRO_MAGIC "Obj\x01"
enum { FM_AVRO_SYNC_BYTES = 16 };

typedef struct {
    fm_str schema; /* Its JSON. */
    fm_avro_codec codec;
    char sync[FM_AVRO_SYNC_BYTES];
} fm_avro_header;

typedef struct {
    size_t count;
    fm_str data; /* Uncompressed. */
} fm_avro_block;

/* The readers below advance `input` only when done. FM_AVRO_SHORT means that it ends too soon: call again
 * with more, or use the error, which is set, if there is no more. No header or block may be larger than
 * limits->message_size, compressed or not. */
typedef enum { FM_AVRO_DONE, FM_AVRO_SHORT, FM_AVRO_FAILED } fm_avro_outcome;

/* The header's schema borrows from `input`. */
fm_avro_outcome fm_avro_header_read(fm_str *input, const fm_limits *limits, fm_avro_header *header,
                                    fm_error *error);
/* The block's data lies in `input` or in `space`, which is emptied first. */
fm_avro_outcome fm_avro_block_read(fm_str *input, const fm_avro_header *header, const fm_limits *limits,
                                   fm_buffer *space, fm_avro_block *block, fm_error *error);
/* Reads all the blocks that follow a header in memory into one list, or fails whole. */
bool fm_avro_blocks_decode(fm_str blocks, const fm_avro_header *header, const fm_avro_reader *reader,
                           const fm_limits *limits, fm_arena *arena, fm_value *list, fm_error *error);

/* A header for writing. Its marker is a hash of the schema, so the same data gives the same file. */
fm_avro_header fm_avro_header_for(const fm_avro_schema *schema);
void fm_avro_header_write(const fm_avro_header *header, fm_buffer *out);
/* Appends a block of encoded data, uncompressed. */
void fm_avro_block_write(const fm_avro_header *header, fm_avro_block block, fm_buffer *out);
