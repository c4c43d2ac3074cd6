/* Writes messages, in transactions if it has a transactional id. Its first failure sticks: replace it, and
 * the next producer with that id aborts what it left open, or finishes a commit that had begun. */
#pragma once

#include "worker/kafka/topics.h"

typedef struct fm_producer fm_producer;

/* Borrows the topics. `transactional_id` may be NULL. */
fm_producer *fm_producer_new(fm_cluster *cluster, const fm_topics *topics, const char *transactional_id,
                             fm_error *error);
void fm_producer_destroy(fm_producer *producer);
/* Repeat it after FM_E_UNAVAILABLE, unless the producer has failed. */
bool fm_producer_start(fm_producer *producer, fm_error *error);
/* How long a transaction may last, or a message wait. */
int64_t fm_producer_timeout_ms(const fm_producer *producer);

/* Copies the message. RD_KAFKA_PARTITION_UA goes by its key, and a timestamp of 0 is now. */
void fm_producer_send(fm_producer *producer, size_t place, int32_t partition, const fm_message *message);
/* Waits until the brokers have all that was sent. */
bool fm_producer_flush(fm_producer *producer);
/* Flushes and commits, with the offsets unless they are NULL. After a failure the outcome may be either. */
bool fm_producer_commit(fm_producer *producer, const rd_kafka_topic_partition_list_t *offsets,
                        const rd_kafka_consumer_group_metadata_t *group);
/* For a producer that has no successor, so that readers need not wait for the transaction's timeout. */
void fm_producer_abandon(fm_producer *producer);

/* Whether a quota has held it back since the last call. */
bool fm_producer_take_throttling(fm_producer *producer);
/* Its code is FM_OK until there is a failure. FM_E_TOO_LARGE and FM_E_REJECTED mean that a broker refused a
 * batch for what it held. */
const fm_error *fm_producer_failure(const fm_producer *producer);
/* Serves the client's reports. */
void fm_producer_poll(fm_producer *producer);
