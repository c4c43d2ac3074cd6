#include "worker/codecs.h"

#include "core/codec/json.h"

struct fm_codec_source {
    const fm_pipeline *pipeline;
};

fm_codec_source *fm_codec_source_new(const fm_pipeline *pipeline, fm_error *error) {
    if (pipeline->input.format != FM_FORMAT_JSON || pipeline->output.format != FM_FORMAT_JSON) {
        fm_error_set(error, FM_E_FATAL, "only JSON can be read from and written to Kafka");
        return NULL;
    }
    fm_codec_source *source = FM_NEW(fm_codec_source);
    source->pipeline = pipeline;
    return source;
}

void fm_codec_source_destroy(fm_codec_source *source) {
    free(source);
}

fm_codecs *fm_codecs_new(fm_codec_source *source) {
    fm_codecs *codecs = FM_NEW(fm_codecs);
    *codecs = (fm_codecs){fm_json_decoder(&source->pipeline->limits), fm_json_encoder()};
    return codecs;
}

void fm_codecs_destroy(fm_codecs *codecs) {
    free(codecs);
}
