#include "core/codec/avro/container.h"

#include <inttypes.h>
#include <xxhash.h>

#include "core/codec/avro/wire.h"

/* A header or a block that is being read. After a failure every read gives nothing. */
typedef struct {
    const char *name;
    const char *start, *at, *end;
    int64_t max_bytes;
    fm_avro_outcome outcome;
    fm_error *error;
} part;

static part start_part(const char *name, fm_str input, const fm_limits *limits, fm_error *error) {
    const char *start = input.data ? input.data : "";
    return (part){name, start, start, start + input.length, limits->message_size, FM_AVRO_DONE, error};
}

static void stop(part *p, fm_avro_outcome outcome, fm_code code, const char *why) {
    if (p->outcome != FM_AVRO_DONE) return;
    p->outcome = outcome;
    fm_error_set(p->error, code, "an Avro container's %s %s", p->name, why);
}

static int64_t take_long(part *p) {
    int64_t number = 0;
    if (p->outcome != FM_AVRO_DONE || fm_avro_take_long(&p->at, p->end, &number)) return number;
    if (p->at == p->end) stop(p, FM_AVRO_SHORT, FM_E_INVALID_AVRO, "is cut short");
    stop(p, FM_AVRO_FAILED, FM_E_INVALID_AVRO, "is damaged");
    return 0;
}

static fm_str take_fixed(part *p, int64_t length) {
    if (length < 0) stop(p, FM_AVRO_FAILED, FM_E_INVALID_AVRO, "is damaged");
    if (length > p->max_bytes - (p->at - p->start))
        stop(p, FM_AVRO_FAILED, FM_E_LIMIT_EXCEEDED, "is larger than limits.message_size");
    if (length > p->end - p->at) stop(p, FM_AVRO_SHORT, FM_E_INVALID_AVRO, "is cut short");
    if (p->outcome != FM_AVRO_DONE) return (fm_str){0};
    p->at += length;
    return (fm_str){p->at - length, (size_t)length};
}

static fm_avro_outcome finish_part(const part *p, fm_str *input) {
    if (p->outcome == FM_AVRO_DONE) *input = (fm_str){p->at, (size_t)(p->end - p->at)};
    return p->outcome;
}

static void take_metadata(part *p, fm_str *schema, fm_str *codec) {
    for (int64_t count; (count = take_long(p));) {
        if (count < 0) take_long(p);
        for (; count && p->outcome == FM_AVRO_DONE; count += count < 0 ? 1 : -1) {
            fm_str key = take_fixed(p, take_long(p)), value = take_fixed(p, take_long(p));
            if (fm_str_equal(key, FM_STR("avro.schema"))) *schema = value;
            if (fm_str_equal(key, FM_STR("avro.codec"))) *codec = value;
        }
    }
}

fm_avro_outcome fm_avro_header_read(fm_str *input, const fm_limits *limits, fm_avro_header *header,
                                    fm_error *error) {
    part p = start_part("header", *input, limits, error);
    fm_str magic = FM_STR(FM_AVRO_MAGIC), codec = FM_STR("null");
    if (!fm_str_starts_with(magic, (fm_str){p.at, FM_MIN(input->length, magic.length)})) {
        fm_error_set(error, FM_E_INVALID_AVRO, "not an Avro container: it does not start with Obj");
        return FM_AVRO_FAILED;
    }
    take_fixed(&p, (int64_t)magic.length);
    *header = (fm_avro_header){0};
    take_metadata(&p, &header->schema, &codec);
    fm_str sync = take_fixed(&p, FM_AVRO_SYNC_BYTES);
    if (!header->schema.data) stop(&p, FM_AVRO_FAILED, FM_E_INVALID_AVRO, "has no schema");
    if (p.outcome != FM_AVRO_DONE) return p.outcome;
    if (!fm_avro_codec_named(codec, &header->codec)) {
        fm_error_set(error, FM_E_INVALID_AVRO, "an Avro container has the unknown codec '%.*s'",
                     FM_STR_ARG(fm_utf8_prefix(codec, 64)));
        return FM_AVRO_FAILED;
    }
    memcpy(header->sync, sync.data, FM_AVRO_SYNC_BYTES);
    return finish_part(&p, input);
}

/* Gives the data as it is stored. */
static fm_avro_block take_block(part *p, const fm_avro_header *header) {
    int64_t count = take_long(p);
    if (count < 0) stop(p, FM_AVRO_FAILED, FM_E_INVALID_AVRO, "is damaged");
    fm_str data = take_fixed(p, take_long(p));
    if (!fm_str_equal(take_fixed(p, FM_AVRO_SYNC_BYTES), (fm_str){header->sync, FM_AVRO_SYNC_BYTES}))
        stop(p, FM_AVRO_FAILED, FM_E_INVALID_AVRO, "does not end in the header's marker");
    return (fm_avro_block){(size_t)count, data};
}

fm_avro_outcome fm_avro_block_read(fm_str *input, const fm_avro_header *header, const fm_limits *limits,
                                   fm_buffer *space, fm_avro_block *block, fm_error *error) {
    part p = start_part("block", *input, limits, error);
    fm_avro_block stored = take_block(&p, header);
    if (p.outcome != FM_AVRO_DONE) return p.outcome;
    fm_buffer_reset(space);
    if (header->codec != FM_AVRO_CODEC_NULL) {
        if (!fm_avro_expand(header->codec, stored.data, (size_t)limits->message_size, space, error))
            return FM_AVRO_FAILED;
        stored.data = fm_buffer_text(space);
    }
    *block = stored;
    return finish_part(&p, input);
}

static bool join_blocks(fm_str blocks, const fm_avro_header *header, const fm_limits *limits, fm_buffer *data,
                        size_t *count, fm_error *error) {
    while (blocks.length) {
        part p = start_part("block", blocks, limits, error);
        fm_avro_block block = take_block(&p, header);
        if (finish_part(&p, &blocks) != FM_AVRO_DONE ||
            !fm_avro_expand(header->codec, block.data, (size_t)limits->message_size - data->length, data,
                            error))
            return false;
        if ((*count += block.count) > (size_t)limits->records_per_message)
            return fm_fail(error, FM_E_LIMIT_EXCEEDED,
                           "an Avro container holds more than %" PRId64
                           " records (limits.records_per_message)",
                           limits->records_per_message);
    }
    return true;
}

bool fm_avro_blocks_decode(fm_str blocks, const fm_avro_header *header, const fm_avro_reader *reader,
                           const fm_limits *limits, fm_arena *arena, fm_value *list, fm_error *error) {
    fm_buffer data = {0};
    size_t count = 0;
    bool done = join_blocks(blocks, header, limits, &data, &count, error) &&
                fm_avro_decode_list(reader, limits, arena, fm_arena_copy(arena, fm_buffer_text(&data)), count,
                                    list, error);
    fm_buffer_free(&data);
    return done;
}

fm_avro_header fm_avro_header_for(const fm_avro_schema *schema) {
    fm_avro_header header = {.schema = fm_avro_schema_text(schema), .codec = FM_AVRO_CODEC_NULL};
    XXH128_hash_t hash = XXH3_128bits(header.schema.data, header.schema.length);
    memcpy(header.sync, &hash, sizeof header.sync);
    return header;
}

void fm_avro_header_write(const fm_avro_header *header, fm_buffer *out) {
    fm_buffer_add(out, FM_STR(FM_AVRO_MAGIC));
    fm_avro_add_long(out, 2);
    fm_avro_add_bytes(out, FM_STR("avro.codec"));
    fm_avro_add_bytes(out, FM_STR("null"));
    fm_avro_add_bytes(out, FM_STR("avro.schema"));
    fm_avro_add_bytes(out, header->schema);
    fm_avro_add_long(out, 0);
    fm_buffer_add(out, (fm_str){header->sync, FM_AVRO_SYNC_BYTES});
}

void fm_avro_block_write(const fm_avro_header *header, fm_avro_block block, fm_buffer *out) {
    fm_avro_add_long(out, (int64_t)block.count);
    fm_avro_add_bytes(out, block.data);
    fm_buffer_add(out, (fm_str){header->sync, FM_AVRO_SYNC_BYTES});
}
