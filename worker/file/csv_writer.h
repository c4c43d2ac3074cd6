/* CSV files. Rows wait in a spool until all columns are known, unless the last stage fixes them. */
#pragma once

#include "core/pipeline/pipeline.h"
#include "worker/file/format_writer.h"
#include "worker/file/output.h"

/* Borrows its arguments. NULL if it cannot start. */
fm_file_writer *fm_csv_writer_new(const fm_pipeline *pipeline, fm_output *output, fm_error *error);
