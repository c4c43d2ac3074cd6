/* Commits, and what becomes of the work since the last one when something fails. */
#include "worker/kafka/loop/loop.h"
#include "worker/kafka/trouble.h"
#include "worker/system/clock.h"

/* After a quiet spell a commit waits only for what arrived together. */
enum { GATHER_MS = 5 };

/* A worker that keeps up counts the interval from the last commit's start, which lowers latency. On a backlog
 * it works at least twice as long as that commit took, so that slow brokers leave it time to catch up. */
void fm_transaction_touch(fm_loop *loop, int64_t now_ms) {
    if (loop->transaction.commit_at_ms) return;
    int64_t timeout_ms = fm_producer_timeout_ms(loop->outbox->producer), took_ms = loop->commit_took_ms;
    int64_t interval_ms = FM_MIN(loop->pipeline->commit_interval_ms, timeout_ms / 2);
    int64_t shortest_ms = interval_ms - FM_MIN(took_ms, interval_ms / 2);
    int64_t longest_ms = FM_MAX(interval_ms, FM_MIN(2 * took_ms, timeout_ms / 8));
    int64_t gathered_ms = now_ms + FM_MIN(interval_ms, GATHER_MS);
    loop->transaction.began_ms = now_ms;
    loop->transaction.soonest_ms = FM_MAX(loop->committed_at_ms + shortest_ms, gathered_ms);
    loop->transaction.commit_at_ms = FM_MAX(loop->committed_at_ms + longest_ms, gathered_ms);
}

static fm_offset_note note_of(const fm_partition *partition) {
    return (fm_offset_note){fm_lane_clock(partition->lane), (int64_t)fm_lane_open_groups(partition->lane)};
}

static bool has_moved(const fm_partition *partition) {
    return partition->state == FM_PARTITION_ACTIVE &&
           (partition->cursor->position != partition->committed || partition->has_accepted_loss ||
            (partition->lane && note_of(partition).open_groups != partition->note.open_groups));
}

bool fm_transaction_has_work(const fm_loop *loop) {
    for (size_t i = 0; i < loop->partitions.count; i++)
        if (has_moved(loop->partitions.items[i])) return true;
    return loop->outbox->sent ||
           (loop->pipeline->stateful_merge && !loop->state_reader && fm_stream_has_changes(loop->engine));
}

/* Of every active partition, moved or not: only offsets let the broker refuse a former member. */
static rd_kafka_topic_partition_list_t *offsets_of(const fm_loop *loop) {
    rd_kafka_topic_partition_list_t *offsets = rd_kafka_topic_partition_list_new((int)loop->partitions.count);
    for (size_t i = 0; i < loop->partitions.count; i++) {
        const fm_partition *partition = loop->partitions.items[i];
        if (partition->state != FM_PARTITION_ACTIVE) continue;
        rd_kafka_topic_partition_t *offset =
            rd_kafka_topic_partition_list_add(offsets, partition->topic, partition->number);
        offset->offset = partition->cursor->position;
        fm_epoch_set(offset, partition->cursor->leader_epoch);
        if (partition->lane) fm_offset_note_write(offset, note_of(partition));
    }
    assert(offsets->cnt);
    return offsets;
}

static bool commit_exactly_once(fm_loop *loop, const rd_kafka_topic_partition_list_t *offsets) {
    rd_kafka_consumer_group_metadata_t *proof = fm_membership_proof(loop->membership);
    if (!proof)
        return fm_fail(&loop->error, FM_E_UNAVAILABLE,
                       "cannot commit: the group has gone on without this worker");
    bool is_committed = fm_outbox_commit(loop->outbox, offsets, proof, &loop->error);
    rd_kafka_consumer_group_metadata_destroy(proof);
    return is_committed;
}

static bool commit_at_least_once(fm_loop *loop, const rd_kafka_topic_partition_list_t *offsets) {
    if (!fm_outbox_commit(loop->outbox, NULL, NULL, &loop->error)) return false;
    rd_kafka_resp_err_t code = rd_kafka_commit(loop->membership->client, offsets, 0);
    return !code || fm_trouble_fail(loop->cluster, &loop->error, code, "commit offsets");
}

static bool follow_halt(fm_loop *loop, fm_outcome outcome) {
    loop->error = *fm_engine_error(loop->engine);
    if (outcome == FM_WAIT) loop->error.code = FM_E_UNAVAILABLE;
    if (!fm_engine_is_spoiled(loop->engine)) return false;
    /* What came before the message is to be committed, and cannot be parted from what it did to the groups.
     */
    if (outcome == FM_STOPPED && !loop->is_redoing) {
        for (size_t i = 0; i < loop->partitions.count; i++) {
            fm_partition *partition = loop->partitions.items[i];
            partition->stop_at = partition->cursor ? partition->cursor->position : 0;
        }
        loop->is_redoing = true;
        loop->verdict = loop->error;
        loop->error.code = FM_OK;
    }
    fm_assignment_rewind(loop);
    return false;
}

static void note_commit(fm_loop *loop) {
    for (size_t i = 0; i < loop->partitions.count; i++) {
        fm_partition *partition = loop->partitions.items[i];
        if (partition->state != FM_PARTITION_ACTIVE) continue;
        partition->committed = partition->cursor->position;
        partition->has_accepted_loss = false;
        if (partition->lane) partition->note = note_of(partition);
    }
    loop->committed_at_ms = fm_uptime_ms();
    fm_assignment_publish(loop);
}

bool fm_transaction_commit(fm_loop *loop) {
    if (fm_transaction_has_work(loop)) {
        int64_t began_us = fm_uptime_us(), bytes = loop->outbox->sent_bytes;
        loop->transaction.commit_began_ms = began_us / 1000;
        fm_outcome outcome = loop->pipeline->stateful_merge ? fm_stream_checkpoint(loop->engine) : FM_DONE;
        if (outcome != FM_DONE) return follow_halt(loop, outcome);
        rd_kafka_topic_partition_list_t *offsets = offsets_of(loop);
        bool is_committed = loop->pipeline->delivery == FM_EXACTLY_ONCE ? commit_exactly_once(loop, offsets)
                                                                        : commit_at_least_once(loop, offsets);
        rd_kafka_topic_partition_list_destroy(offsets);
        int64_t took_us = fm_uptime_us() - began_us;
        fm_metric_add(FM_SERIES(COMMIT_DURATION, NULL), (double)took_us / 1e6);
        fm_stall_note_wait(&loop->stall, began_us / 1000);
        fm_pacing_learn(loop, is_committed, bytes);
        if (!is_committed) {
            fm_assignment_rewind(loop);
            return false;
        }
        loop->commit_took_ms = took_us / 1000;
        note_commit(loop);
    }
    loop->transaction = (fm_transaction){0};
    return true;
}

bool fm_transaction_follow(fm_loop *loop, fm_outcome outcome) {
    if (outcome == FM_DONE) return true;
    if (outcome == FM_AGAIN) {
        int64_t now_ms = fm_uptime_ms();
        fm_transaction_touch(loop, now_ms);
        return now_ms < loop->transaction.commit_at_ms || fm_transaction_commit(loop);
    }
    /* Nothing waits inside an open transaction. */
    if (outcome == FM_WAIT && !fm_engine_is_spoiled(loop->engine) && !fm_transaction_commit(loop))
        return false;
    return follow_halt(loop, outcome);
}

bool fm_transaction_close_groups(fm_loop *loop, fm_partition *partition, bool closes_all) {
    fm_outcome outcome;
    do {
        fm_work work = fm_pacing_begin(loop, partition, FM_CLOSING);
        outcome = closes_all ? fm_stream_close(loop->engine, partition->lane)
                             : fm_stream_tick(loop->engine, partition->lane, partition->end_as_of_ms);
        fm_pacing_end(loop, work, fm_uptime_ms());
        if (!fm_transaction_follow(loop, outcome)) return false;
    } while (outcome == FM_AGAIN);
    return true;
}
