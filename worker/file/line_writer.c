#include "worker/file/line_writer.h"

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
