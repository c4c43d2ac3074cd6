/* Reads Avro from Kafka messages, in each framing. */
#pragma once

#include "core/codec/codec.h"
#include "worker/formats/avro_setup.h"

/* The schema's name for a key or value, from the header or else from the start of `bytes`; or absent. */
fm_str fm_confluent_split(const fm_message *message, fm_str header_name, fm_str bytes, fm_str *body);

/* Borrows the setup and the limit on waiting for the registry, belongs to one thread, and lasts as long as
 * `owner`. */
fm_decoder fm_avro_message_decoder(const fm_avro_setup *setup, const int64_t *wait_until_ms, fm_arena *owner);
