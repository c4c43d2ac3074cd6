/* Avro container files. With no schema given, records wait in a spool until all their fields are known. */
#pragma once

#include "core/pipeline/pipeline.h"
#include "worker/file/format_writer.h"
#include "worker/file/output.h"

/* Borrows its arguments. NULL if it cannot start. */
fm_file_writer *fm_avro_writer_new(const fm_pipeline *pipeline, fm_output *output, fm_error *error);
