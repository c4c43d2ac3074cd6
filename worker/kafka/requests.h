/* Requests that several kinds of client make, and lists of partitions both ways. */
#pragma once

#include "worker/kafka/errors.h"
#include "worker/runtime/partitions.h"

enum { FM_REQUEST_TIMEOUT_MS = 3000 };

/* For the caller to destroy. */
rd_kafka_topic_partition_list_t *fm_partitions_to_kafka(const fm_partitions *list);
/* It borrows the names. */
fm_partitions fm_partitions_from_kafka(const rd_kafka_topic_partition_list_t *list);

/* For the caller to destroy. NULL after a failure. The client learns the answer too. */
const struct rd_kafka_metadata *fm_request_metadata(rd_kafka_t *client, const char *topic, fm_error *error);
/* These are as the ports' `metadata`, `list_offsets` and `committed`. */
bool fm_request_partitions(rd_kafka_t *client, const char *topic, int32_t *count, fm_partitions *leaderless,
                           fm_error *error);
bool fm_request_offsets(rd_kafka_t *client, fm_partitions *list, fm_error *error);
bool fm_request_committed(rd_kafka_t *client, fm_partitions *list, fm_error *error);

static inline const fm_client_context *fm_client_context_of(const rd_kafka_t *client) {
    return rd_kafka_opaque(client);
}

static inline fm_errors *fm_client_errors(const rd_kafka_t *client) {
    return fm_client_context_of(client)->errors;
}
