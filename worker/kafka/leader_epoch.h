/* Leader epochs (KIP-320) show that a log was truncated, even once it has grown past the offset again.
 * librdkafka has them from 2.1.0 on. These are weak, so that one build serves any version. */
#pragma once

#include "worker/runtime/partitions.h"

#include <librdkafka/rdkafka.h>

/* NOLINTBEGIN(readability-redundant-declaration) */
__attribute__((weak)) int32_t rd_kafka_message_leader_epoch(const rd_kafka_message_t *rkmessage);
__attribute__((weak)) int32_t
rd_kafka_topic_partition_get_leader_epoch(const rd_kafka_topic_partition_t *rktpar);
__attribute__((weak)) void rd_kafka_topic_partition_set_leader_epoch(rd_kafka_topic_partition_t *rktpar,
                                                                     int32_t leader_epoch);
/* NOLINTEND(readability-redundant-declaration) */

static inline int32_t fm_epoch_of_message(const rd_kafka_message_t *message) {
    int32_t (*get)(const rd_kafka_message_t *) = rd_kafka_message_leader_epoch;
    return get ? get(message) : FM_NO_EPOCH;
}

static inline int32_t fm_epoch_of_offset(const rd_kafka_topic_partition_t *offset) {
    int32_t (*get)(const rd_kafka_topic_partition_t *) = rd_kafka_topic_partition_get_leader_epoch;
    return get ? get(offset) : FM_NO_EPOCH;
}

/* An epoch is known only where librdkafka has them. */
static inline void fm_epoch_set(rd_kafka_topic_partition_t *offset, int32_t epoch) {
    if (epoch != FM_NO_EPOCH) rd_kafka_topic_partition_set_leader_epoch(offset, epoch);
}
