#include "worker/file/writer.h"

#include "core/codec/json/json.h"
#include "worker/file/avro_writer.h"
#include "worker/file/csv_writer.h"
#include "worker/file/line_writer.h"

fm_file_writer *fm_file_writer_new(const fm_pipeline *pipeline, fm_output *output, fm_error *error) {
    if (pipeline->output.format == FM_FORMAT_CSV) return fm_csv_writer_new(pipeline, output, error);
    if (pipeline->output.format == FM_FORMAT_AVRO) return fm_avro_writer_new(pipeline, output, error);
    return fm_line_writer_new(fm_json_encoder(), output);
}

fm_file_writer *fm_dry_run_writer_new(const fm_pipeline *pipeline, fm_output *output, fm_error *error) {
    return pipeline->output.latest_schema ? fm_line_writer_new(fm_json_encoder(), output)
                                          : fm_file_writer_new(pipeline, output, error);
}
