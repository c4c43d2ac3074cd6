/* The producer port. */
#pragma once

#include "worker/kafka/settings.h"
#include "worker/runtime/ports.h"

fm_producer *fm_kafka_producer_new(fm_client_context context, const fm_topic *topics, size_t count,
                                   const char *transactional_id, fm_error *error);
