/* The input is an Avro container file. */
#include "core/codec/avro/container.h"
#include "tests/fuzz/support/checks.h"

/* As a file is read: block by block, and past one that is damaged. */
static void read_blocks(fm_arena *arena, fm_str rest, const fm_avro_header *header,
                        const fm_avro_reader *reader, const fm_limits *limits) {
    fm_buffer space = {0};
    fm_avro_block block;
    fm_value list;
    fm_error error;
    for (size_t before = SIZE_MAX; rest.length && rest.length < before;) {
        before = rest.length;
        if (fm_avro_block_read(&rest, header, limits, &space, &block, &error) == FM_AVRO_DONE &&
            fm_avro_decode_list(reader, limits, arena, block.data, block.count, &list, &error))
            assert(list.length == block.count && block.data.length <= (size_t)limits->message_size);
        else
            check_error(&error);
    }
    fm_buffer_free(&space);
}

void fuzz_one(fm_arena *arena, fm_str input) {
    fm_limits limits = FUZZ_LIMITS;
    fm_avro_header header;
    fm_avro_schema *schema;
    fm_error error;
    if (fm_avro_header_read(&input, &limits, &header, &error) != FM_AVRO_DONE ||
        !(schema = fm_avro_schema_compile(header.schema, NULL, 0, &error))) {
        check_error(&error);
        return;
    }
    fm_avro_schema_entrust(schema, arena);
    fm_avro_reader *reader = fm_avro_reader_new(schema, NULL);
    fm_value records;
    if (fm_avro_blocks_decode(input, &header, reader, &limits, arena, &records, &error))
        checked_json(arena, &records);
    else
        check_error(&error);
    read_blocks(arena, input, &header, reader, &limits);
    fm_avro_reader_destroy(reader);
}
