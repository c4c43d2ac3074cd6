#include "worker/file/avro_writer.h"

#include "core/codec/avro/container.h"
#include "core/codec/avro/derive.h"
#include "core/codec/avro/encode.h"
#include "core/codec/json/json.h"
#include "core/codec/stored_types.h"
#include "worker/file/spool.h"

enum { BLOCK_BYTES = 64 << 10, BLOCK_RECORDS = 1 << 16 };

typedef struct {
    fm_file_writer base;
    fm_output *output;
    fm_avro_schema *schema;
    fm_avro_header header;
    fm_buffer block;
    size_t block_count;
    /* For a derived schema. */
    fm_avro_draft *draft;
    fm_type_pool *types;
    fm_spool *spool;
    fm_arena arena;
} avro_writer;

static void start_file(avro_writer *writer) {
    writer->header = fm_avro_header_for(writer->schema);
    fm_avro_header_write(&writer->header, &writer->output->buffer);
}

static bool end_block(fm_file_writer *base, fm_error *error) {
    avro_writer *writer = (avro_writer *)base;
    fm_avro_block block = {writer->block_count, fm_buffer_text(&writer->block)};
    if (block.count) fm_avro_block_write(&writer->header, block, &writer->output->buffer);
    fm_buffer_reset(&writer->block);
    writer->block_count = 0;
    fm_output_drain(writer->output);
    return fm_output_check(writer->output, error);
}

static bool count_record(avro_writer *writer, fm_error *error) {
    return (++writer->block_count < BLOCK_RECORDS && writer->block.length < BLOCK_BYTES) ||
           end_block(&writer->base, error);
}

static bool encode_datum(void *context, fm_arena *arena, fm_str topic, const fm_value *record, fm_buffer *out,
                         fm_error *error) {
    (void)topic;
    const avro_writer *writer = context;
    fm_buffer_reserve(out, 1);
    return fm_avro_encode(writer->schema, FM_AVRO_CONVERT, arena, record, out, error);
}

static bool add_datum(fm_file_writer *base, fm_str encoded, fm_error *error) {
    avro_writer *writer = (avro_writer *)base;
    fm_buffer_add(&writer->block, encoded);
    return count_record(writer, error);
}

/* A waiting record is its JSON, a line end, and the description of its types. */
static bool encode_waiting(void *context, fm_arena *arena, fm_str topic, const fm_value *record,
                           fm_buffer *out, fm_error *error) {
    (void)arena, (void)topic;
    avro_writer *writer = context;
    if (!fm_avro_draft_add(writer->draft, record, error)) return false;
    fm_json_write(record, out);
    fm_buffer_add_byte(out, '\n');
    fm_types_describe(writer->types, record, out);
    return true;
}

static bool add_waiting(fm_file_writer *base, fm_str encoded, fm_error *error) {
    const char *line_end = memchr(encoded.data, '\n', encoded.length);
    return fm_spool_add(((avro_writer *)base)->spool,
                        (fm_spooled){encoded, (size_t)(line_end - encoded.data)}, error);
}

static bool write_waiting(void *context, fm_spooled row, fm_error *error) {
    avro_writer *writer = context;
    fm_str json = {row.bytes.data, row.note};
    fm_str types = {json.data + json.length + 1, row.bytes.length - json.length - 1};
    fm_arena *arena = &writer->arena;
    fm_arena_reset(arena);
    fm_value record;
    /* The text is the writer's own, so its depth needs no bound. */
    return fm_json_read(arena, json, SIZE_MAX, &record, error) &&
           (!types.length || fm_types_restore(writer->types, arena, types, &record, error)) &&
           fm_avro_encode(writer->schema, FM_AVRO_EXACT_WITH_NULLS, arena, &record, &writer->block, error) &&
           count_record(writer, error);
}

static bool finish_derived(fm_file_writer *base, fm_error *error) {
    avro_writer *writer = (avro_writer *)base;
    if (!(writer->schema = fm_avro_draft_compile(writer->draft, error))) return false;
    start_file(writer);
    return fm_spool_replay(writer->spool, write_waiting, writer, error) && end_block(base, error);
}

static void destroy(fm_file_writer *base) {
    avro_writer *writer = (avro_writer *)base;
    fm_avro_schema_destroy(writer->schema);
    fm_avro_draft_destroy(writer->draft);
    fm_type_pool_destroy(writer->types);
    fm_spool_destroy(writer->spool);
    fm_buffer_free(&writer->block);
    fm_arena_free(&writer->arena);
    free(writer);
}

static bool start_given(avro_writer *writer, const fm_pipeline *pipeline, fm_error *error) {
    writer->base =
        (fm_file_writer){{writer, encode_datum, .takes_binary = true}, add_datum, end_block, destroy};
    const fm_file *file = &pipeline->output.schema;
    if (pipeline->output.latest_schema)
        return fm_fail(error, FM_E_FATAL,
                       "files are written without a registry: name a file in output.schema, "
                       "not `latest`, or use --output-format json");
    if (!(writer->schema = fm_avro_schema_compile(file->content, NULL, 0, error)))
        return fm_fail(error, FM_E_FATAL, "%s: %s", file->path, error->message);
    start_file(writer);
    return true;
}

static bool start_derived(avro_writer *writer, const fm_pipeline *pipeline, fm_error *error) {
    writer->base =
        (fm_file_writer){{.context = writer, .encode = encode_waiting}, add_waiting, finish_derived, destroy};
    writer->draft = fm_avro_draft_new(NULL, fm_pipeline_draft_settings(pipeline, false));
    writer->types = fm_type_pool_new();
    writer->spool = fm_spool_new(error);
    return writer->spool != NULL;
}

fm_file_writer *fm_avro_writer_new(const fm_pipeline *pipeline, fm_output *output, fm_error *error) {
    avro_writer *writer = FM_NEW(avro_writer);
    writer->output = output;
    bool is_given = pipeline->output.schema.path || pipeline->output.latest_schema;
    if ((is_given ? start_given : start_derived)(writer, pipeline, error)) return &writer->base;
    destroy(&writer->base);
    return NULL;
}
