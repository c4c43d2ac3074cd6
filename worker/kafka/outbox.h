/* Takes an engine's effects to their topics. It belongs to one thread. After any failure: fm_outbox_drop,
 * fm_outbox_connect, and do the work since the last commit again. */
#pragma once

#include "core/engine/stream.h"
#include "worker/formats/key_schemas.h"
#include "worker/kafka/producer.h"
#include "worker/kafka/refusals.h"
#include "worker/kafka/retention.h"
#include "worker/monitor/transaction_metrics.h"

typedef struct {
    fm_cluster *cluster;
    fm_topics_use use;
    const char *transactional_id;
    fm_topics topics;
    fm_producer *producer;
    bool is_connected;
    fm_key_schemas *key_schemas; /* Or NULL. */
    fm_transaction_metrics tally;
    int64_t sent, sent_bytes; /* Since the last commit. */
    int64_t now_ms;           /* As of the first message since then. */
    int64_t closed_groups;    /* Ever, committed or not. */
    fm_retention_guard retention;

    fm_refusals refusals;
    int unplaced_refusals; /* In a row, of messages that are no results and so cannot become letters. */
    fm_error failure;
    fm_arena arena;
    uint64_t next_letter_id;
} fm_outbox;

/* Borrows `transactional_id`, which is NULL for at_least_once. */
fm_outbox *fm_outbox_new(fm_cluster *cluster, fm_topics_use use, const char *transactional_id);
/* Aborts what is not committed. */
void fm_outbox_destroy(fm_outbox *outbox);
/* Prepares the topics and starts a producer. Repeat it after FM_E_UNAVAILABLE. */
bool fm_outbox_connect(fm_outbox *outbox, fm_error *error);

/* Whether the result's topic would take it, and keep it. */
bool fm_outbox_admit(fm_outbox *outbox, const fm_result *result, fm_error *error);
fm_sink fm_outbox_sink(fm_outbox *outbox);
/* Holds until the next fm_outbox_drop. The caller sets memory_bytes. */
fm_stream_settings fm_outbox_stream(fm_outbox *outbox);
/* For a message that is no effect of the engine's. */
void fm_outbox_send(fm_outbox *outbox, fm_topic_place place, int32_t partition, const fm_message *message);

/* False after a failure: FM_E_FATAL, or FM_E_UNAVAILABLE if doing the work again can succeed. */
bool fm_outbox_check(fm_outbox *outbox, fm_error *error);
/* While it holds, commit after every message, so that a refusal costs little. */
bool fm_outbox_is_wary(const fm_outbox *outbox);
/* As fm_producer_commit. */
bool fm_outbox_commit(fm_outbox *outbox, const rd_kafka_topic_partition_list_t *offsets,
                      const rd_kafka_consumer_group_metadata_t *group, fm_error *error);
/* Gives up what is not committed. */
void fm_outbox_drop(fm_outbox *outbox);
