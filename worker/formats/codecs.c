#include "worker/formats/codecs.h"

#include "core/codec/json/json.h"
#include "worker/formats/avro_decoder.h"
#include "worker/formats/avro_encoder.h"
#include "worker/formats/avro_readers.h"

struct fm_codec_source {
    fm_arena arena;
    fm_avro_setup avro;
};

typedef struct {
    fm_codecs codecs;
    fm_arena arena;
} owned_codecs;

fm_codec_source *fm_codec_source_new(const fm_pipeline *pipeline, fm_error *error) {
    fm_codec_source *source = FM_NEW(fm_codec_source);
    fm_avro_setup *avro = &source->avro;
    avro->pipeline = pipeline;
    if (pipeline->schema_registry.url.data)
        avro->registry = fm_registry_new(&pipeline->schema_registry, error);
    if ((avro->registry || !pipeline->schema_registry.url.data) &&
        fm_avro_schema_file(&pipeline->input.schema, &source->arena, &avro->input_schema, error) &&
        fm_avro_schema_file(&pipeline->input.reader_schema, &source->arena, &avro->reader_schema, error) &&
        fm_avro_schema_file(&pipeline->output.schema, &source->arena, &avro->output_schema, error))
        return source;
    fm_codec_source_destroy(source);
    return NULL;
}

void fm_codec_source_destroy(fm_codec_source *source) {
    if (!source) return;
    fm_registry_destroy(source->avro.registry);
    fm_arena_free(&source->arena);
    free(source);
}

static fm_decoder json_decoder(const fm_pipeline *pipeline) {
    return (pipeline->input.framing == FM_FRAMING_RAW ? fm_json_raw_decoder
                                                      : fm_json_decoder)(&pipeline->limits);
}

fm_codecs *fm_codecs_new(fm_codec_source *source) {
    const fm_pipeline *pipeline = source->avro.pipeline;
    fm_format input = pipeline->input.format, output = pipeline->output.format;
    owned_codecs *owned = FM_NEW(owned_codecs);
    const int64_t *wait_until_ms = &owned->codecs.wait_until_ms;
    owned->codecs.decoder = input == FM_FORMAT_AVRO
                                ? fm_avro_message_decoder(&source->avro, wait_until_ms, &owned->arena)
                                : json_decoder(pipeline);
    owned->codecs.encoder = output == FM_FORMAT_AVRO
                                ? fm_avro_message_encoder(&source->avro, wait_until_ms, &owned->arena)
                            : output == FM_FORMAT_CSV ? fm_csv_encoder(&pipeline->output.csv)
                                                      : fm_json_encoder();
    return &owned->codecs;
}

void fm_codecs_destroy(fm_codecs *codecs) {
    if (!codecs) return;
    fm_arena_free(&((owned_codecs *)codecs)->arena);
    free(codecs);
}
