/* Writes results as a file in the pipeline's output format. */
#pragma once

#include "core/pipeline/pipeline.h"
#include "worker/file/output.h"

/* The first member of each format's own struct. */
typedef struct fm_file_writer {
    fm_encoder encoder; /* For the engine. Its bytes may mean something to `add` alone. */
    bool (*add)(struct fm_file_writer *writer, fm_str encoded, fm_error *error);
    /* Optional. Writes what was held back. The types of the records that were added must still exist. */
    bool (*finish)(struct fm_file_writer *writer, fm_error *error);
    void (*destroy)(struct fm_file_writer *writer);
} fm_file_writer;

/* Each borrows its arguments, and gives NULL if it cannot start. */
fm_file_writer *fm_file_writer_new(const fm_pipeline *pipeline, fm_output *output, fm_error *error);
fm_file_writer *fm_csv_writer_new(const fm_pipeline *pipeline, fm_output *output, fm_error *error);
fm_file_writer *fm_avro_writer_new(const fm_pipeline *pipeline, fm_output *output, fm_error *error);
/* For commands that try a pipeline out: JSON stands in for an Avro schema that only a registry has. */
fm_file_writer *fm_trial_writer_new(const fm_pipeline *pipeline, fm_output *output, fm_error *error);
/* A line for each record, as `encoder` writes it. */
fm_file_writer *fm_line_writer_new(fm_encoder encoder, fm_output *output);
