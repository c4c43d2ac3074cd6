/* Avro in Kafka messages, in each framing. */
#pragma once

#include "core/codec/codec.h"
#include "worker/registry/registry.h"

#define FM_SINGLE_OBJECT_MAGIC "\xC3\x01"

/* What threads share. Each but the pipeline is NULL if the pipeline does not name it. */
typedef struct {
    const fm_pipeline *pipeline;
    fm_registry *registry;
    const fm_avro_schema *input_schema, *reader_schema, *output_schema;
} fm_avro_setup;

/* The schema's name for a key or value, from the header or else from the start of `bytes`; or absent. */
fm_str fm_confluent_split(const fm_message *message, fm_str header_name, fm_str bytes, fm_str *body);

/* Both borrow the setup and the limit on waiting for the registry, belong to one thread, and last as long as
 * `owner`. */
fm_decoder fm_avro_message_decoder(const fm_avro_setup *setup, const int64_t *wait_until_ms, fm_arena *owner);
fm_encoder fm_avro_message_encoder(const fm_avro_setup *setup, const int64_t *wait_until_ms, fm_arena *owner);
