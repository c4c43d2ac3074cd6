/* Writes results as a file in the pipeline's output format. */
#pragma once

#include "core/pipeline/pipeline.h"
#include "worker/file/format_writer.h"
#include "worker/file/output.h"

/* Each borrows its arguments, and gives NULL if it cannot start. */
fm_file_writer *fm_file_writer_new(const fm_pipeline *pipeline, fm_output *output, fm_error *error);
/* For commands that try a pipeline out: JSON stands in for an Avro schema that only a registry has. */
fm_file_writer *fm_dry_run_writer_new(const fm_pipeline *pipeline, fm_output *output, fm_error *error);
