/* What the Avro decoders and encoders of all threads share. */
#pragma once

#include "worker/registry/registry.h"

/* Each but the pipeline is NULL if the pipeline does not name it. */
typedef struct {
    const fm_pipeline *pipeline;
    fm_registry *registry;
    const fm_avro_schema *input_schema, *reader_schema, *output_schema;
} fm_avro_setup;
