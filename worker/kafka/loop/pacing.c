/* One rule for messages, hand-overs and the closing of groups. A transaction that times out is followed by
 * smaller ones, which grow again as they commit. A step that outlasts its transaction by itself, again and
 * again, becomes a dead letter. */
#include "worker/kafka/loop/loop.h"
#include "worker/system/clock.h"

#include <inttypes.h>

/* A smaller step that times out has met an outage, and is not at fault. */
enum { MAX_STRIKES = 3, HEAVY_BYTES = 1 << 20, HEAVY_THROTTLED_BYTES = 64 << 10 };

static bool is_heavy(const fm_partition *partition, int64_t offset) {
    return partition->has_heavy_step && partition->heavy_offset == offset;
}

const fm_error *fm_pacing_gives_up(fm_loop *loop, const fm_partition *partition, int64_t offset) {
    if (!is_heavy(partition, offset) || partition->heavy_strikes < MAX_STRIKES) return NULL;
    fm_error_set(&loop->give_up_cause, FM_E_LIMIT_EXCEEDED,
                 "the %s outlasted its transaction of %" PRId64
                 " ms %d times; raise transaction.timeout.ms, or the "
                 "producer's quota if there is one",
                 offset == FM_CLOSING ? "group's result" : "message",
                 fm_producer_timeout_ms(loop->outbox->producer), MAX_STRIKES);
    return &loop->give_up_cause;
}

fm_work fm_pacing_begin(fm_loop *loop, fm_partition *partition, int64_t offset) {
    int64_t now_ms = fm_uptime_ms(), timeout_ms = fm_producer_timeout_ms(loop->outbox->producer);
    /* The rest of the transaction's time is kept for its commit. */
    loop->codecs->wait_until_ms = loop->outbox->sent ? loop->transaction.began_ms + timeout_ms / 2 : 0;
    fm_key_schemas_limit_wait(loop->outbox->key_schemas, loop->codecs->wait_until_ms);
    if (partition->lane) {
        int64_t room =
            is_heavy(partition, FM_CLOSING) ? 1 : FM_MAX(loop->max_records - loop->transaction.records, 1);
        fm_stream_plan_step(
            loop->engine,
            (fm_stream_step){.max_groups = (size_t)room,
                             .give_up_message =
                                 offset == FM_CLOSING ? NULL : fm_pacing_gives_up(loop, partition, offset),
                             .give_up_group = fm_pacing_gives_up(loop, partition, FM_CLOSING),
                             .skips_unreadable = offset < partition->skips_unreadable_before});
    }
    return (fm_work){partition, offset, now_ms, loop->outbox->closed_groups,
                     .bytes_before = loop->outbox->sent_bytes};
}

void fm_pacing_end(fm_loop *loop, fm_work work, int64_t now_ms) {
    fm_transaction *transaction = &loop->transaction;
    work.records = work.offset == FM_CLOSING ? loop->outbox->closed_groups - work.groups_before : 1;
    if (!work.records) return;
    /* The brokers' time runs from the first write. */
    if (!work.bytes_before) transaction->began_ms = work.began_ms;
    work.bytes = loop->outbox->sent_bytes - work.bytes_before;
    work.took_ms = now_ms - work.began_ms;
    if (work.took_ms > transaction->slowest.took_ms) transaction->slowest = work;
    if (work.bytes > transaction->largest.bytes) transaction->largest = work;
    transaction->records += work.records;
    fm_transaction_touch(loop, now_ms);
    bool was_heavy = is_heavy(work.partition, work.offset);
    if (was_heavy) transaction->heavy_partition = work.partition;
    if (was_heavy || transaction->records >= loop->max_records || loop->outbox->sent_bytes >= loop->max_bytes)
        transaction->commit_at_ms = now_ms;
}

static bool has_all_leaders(fm_loop *loop) {
    const fm_topics *topics = &loop->outbox->topics;
    rd_kafka_topic_partition_list_t *written = rd_kafka_topic_partition_list_new(0),
                                    *leaderless = rd_kafka_topic_partition_list_new(0);
    for (size_t i = 0; i < topics->count; i++)
        if (topics->items[i].name)
            rd_kafka_topic_partition_list_add_range(written, topics->items[i].name, 0,
                                                    topics->items[i].partitions - 1);
    bool has_all = fm_cluster_sort_out_leaderless(loop->cluster, written, leaderless, &(fm_error){0}) &&
                   !leaderless->cnt;
    rd_kafka_topic_partition_list_destroy(written);
    rd_kafka_topic_partition_list_destroy(leaderless);
    return has_all;
}

static void blame(const fm_work *work) {
    fm_partition *partition = work->partition;
    if (!is_heavy(partition, work->offset)) partition->heavy_strikes = 0;
    partition->has_heavy_step = true;
    partition->heavy_offset = work->offset;
    /* Groups that closed together are tried one by one first. */
    partition->heavy_strikes += work->records == 1;
}

static void shrink(fm_loop *loop, int64_t bytes, int64_t divisor) {
    loop->max_records = loop->transaction.records / divisor + 1;
    loop->max_bytes = bytes / divisor + 1;
}

static int64_t doubled(int64_t limit) {
    return limit > INT32_MAX ? INT64_MAX : 2 * limit;
}

void fm_pacing_learn(fm_loop *loop, bool is_committed, int64_t bytes) {
    const fm_transaction *ended = &loop->transaction;
    int64_t timeout_ms = fm_producer_timeout_ms(loop->outbox->producer), now_ms = fm_uptime_ms();
    int64_t commit_ms = now_ms - ended->commit_began_ms;
    bool was_throttled = fm_producer_take_throttling(loop->outbox->producer);
    if (!ended->records) return;
    if (is_committed) {
        if (ended->heavy_partition) ended->heavy_partition->has_heavy_step = false;
        if (was_throttled && commit_ms > timeout_ms / 3) {
            shrink(loop, bytes, 2);
        } else if (!was_throttled || commit_ms < timeout_ms / 8) {
            loop->max_records = doubled(loop->max_records);
            loop->max_bytes = doubled(loop->max_bytes);
        }
        return;
    }
    bool was_slow = ended->slowest.took_ms > timeout_ms / 4;
    if (!was_slow && commit_ms <= timeout_ms / 4) return;
    shrink(loop, bytes, 4);
    const fm_work *largest = &ended->largest;
    bool was_large = largest->bytes >= (was_throttled ? HEAVY_THROTTLED_BYTES : HEAVY_BYTES) &&
                     largest->bytes >= bytes - bytes / 8;
    if ((was_large || was_slow) && has_all_leaders(loop)) blame(was_large ? largest : &ended->slowest);
}
