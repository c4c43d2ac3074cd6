#include "worker/file/writer.h"

#include "core/codec/json/json.h"

typedef struct {
    fm_file_writer base;
    fm_output *output;
} line_writer;

static bool add_line(fm_file_writer *base, fm_str encoded, fm_error *error) {
    fm_output *output = ((line_writer *)base)->output;
    fm_buffer_add(&output->buffer, encoded);
    fm_buffer_add_byte(&output->buffer, '\n');
    fm_output_drain(output);
    return fm_output_check(output, error);
}

static void destroy(fm_file_writer *base) {
    free(base);
}

fm_file_writer *fm_line_writer_new(fm_encoder encoder, fm_output *output) {
    line_writer *writer = FM_NEW(line_writer);
    *writer = (line_writer){{.encoder = encoder, .add = add_line, .destroy = destroy}, output};
    return &writer->base;
}

fm_file_writer *fm_file_writer_new(const fm_pipeline *pipeline, fm_output *output, fm_error *error) {
    if (pipeline->output.format == FM_FORMAT_CSV) return fm_csv_writer_new(pipeline, output, error);
    if (pipeline->output.format == FM_FORMAT_AVRO) return fm_avro_writer_new(pipeline, output, error);
    return fm_line_writer_new(fm_json_encoder(), output);
}

fm_file_writer *fm_trial_writer_new(const fm_pipeline *pipeline, fm_output *output, fm_error *error) {
    return pipeline->output.latest_schema ? fm_line_writer_new(fm_json_encoder(), output)
                                          : fm_file_writer_new(pipeline, output, error);
}
