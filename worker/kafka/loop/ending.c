/* --until-end waits for the whole group: for the input as it was at the start, then for what was handed over
 * for it, then, with --close-groups, until no partition has an open group. */
#include "worker/kafka/loop/loop.h"
#include "worker/monitor/log_throttle.h"
#include "worker/system/clock.h"

enum { ASK_MS = 50, PATIENCE_MS = 5000 };

int64_t fm_ending_of(const fm_loop *loop, const fm_partition *partition) {
    const rd_kafka_topic_partition_list_t *ends = loop->service->input_ends;
    const rd_kafka_topic_partition_t *end =
        ends ? rd_kafka_topic_partition_list_find(ends, partition->topic, partition->number) : NULL;
    return end ? end->offset : FM_NO_END;
}

static bool has_own_share(const fm_loop *loop, const rd_kafka_topic_partition_list_t *ends) {
    for (size_t i = 0; i < loop->partitions.count; i++)
        if (loop->partitions.items[i]->state != FM_PARTITION_ACTIVE) return false;
    for (int i = 0; i < ends->cnt; i++) {
        const fm_partition *partition = fm_assignment_find(loop, &ends->elems[i]);
        if (partition && partition->cursor->position < ends->elems[i].offset) return false;
    }
    return true;
}

/* So that groups which are due close in this run, however short it is. */
static bool tell_clocks(fm_loop *loop) {
    if (!loop->pipeline->stateful_merge || loop->ending.has_told_clocks) return true;
    loop->survey_at_ms = loop->inputs_at_ms = loop->mark_at_ms = 0;
    return loop->ending.has_told_clocks =
               fm_clocks_survey(loop) && fm_clocks_tick(loop) && fm_transaction_commit(loop);
}

static bool close_groups(fm_loop *loop) {
    for (size_t i = 0; i < loop->partitions.count; i++)
        if (!fm_transaction_close_groups(loop, loop->partitions.items[i], true)) return false;
    return fm_transaction_commit(loop);
}

static bool ask_group(fm_loop *loop, const rd_kafka_topic_partition_list_t *ends, bool *is_done) {
    rd_kafka_topic_partition_list_t *offsets = rd_kafka_topic_partition_list_copy(ends);
    bool is_known = *is_done =
        fm_cluster_committed(loop->cluster, loop->membership->client, offsets, &loop->error);
    for (int i = 0; i < offsets->cnt && *is_done; i++)
        *is_done = offsets->elems[i].offset >= ends->elems[i].offset &&
                   (loop->ending.phase != FM_AWAIT_CLOSING ||
                    fm_offset_note_read(&offsets->elems[i]).open_groups == 0);
    rd_kafka_topic_partition_list_destroy(offsets);
    return is_known;
}

/* Another worker may be waiting for us to pass its own ends. */
static void wait_for_others(fm_loop *loop) {
    fm_ending *ending = &loop->ending;
    int64_t now_ms = fm_uptime_ms();
    ending->ask_at_ms = now_ms + ASK_MS;
    if (!ending->waiting_since_ms) ending->waiting_since_ms = now_ms;
    if (now_ms - ending->waiting_since_ms < PATIENCE_MS) return;
    ending->waiting_since_ms = now_ms;
    fm_log_throttled(
        FM_LOG_INFO, "waits for the group", 1,
        ending->phase == FM_AWAIT_CLOSING
            ? "waiting for other workers' groups to close; stop any that run without --close-groups"
            : "waiting for other workers to reach the end");
    for (size_t i = 0; i < loop->partitions.count; i++) {
        fm_partition *partition = loop->partitions.items[i];
        if (partition->stop_at != FM_NO_END) fm_reader_set_end(loop->reader, partition->cursor, FM_NO_END);
        partition->stop_at = FM_NO_END;
    }
}

static bool note_hand_over_ends(fm_loop *loop) {
    fm_cluster *cluster = loop->cluster;
    rd_kafka_topic_partition_list_t *ends = rd_kafka_topic_partition_list_new(0);
    if (fm_cluster_list(cluster, cluster->repartition_topic, ends, &loop->error) &&
        fm_cluster_watermarks(cluster, cluster->admin, ends, RD_KAFKA_OFFSET_END, &loop->error))
        return (loop->ending.hand_over_ends = ends);
    rd_kafka_topic_partition_list_destroy(ends);
    return false;
}

static bool next_phase(fm_loop *loop) {
    fm_ending *ending = &loop->ending;
    if (ending->phase == FM_AWAIT_INPUT && fm_pipeline_hands_over(loop->pipeline)) {
        if (!note_hand_over_ends(loop)) return false;
        ending->phase = FM_AWAIT_HAND_OVERS;
    } else if (ending->phase != FM_AWAIT_CLOSING && loop->service->settings.close_groups &&
               loop->pipeline->stateful_merge) {
        ending->phase = FM_AWAIT_CLOSING;
    } else {
        loop->is_finished = true;
    }
    ending->waiting_since_ms = 0;
    return true;
}

bool fm_ending_step(fm_loop *loop) {
    fm_ending *ending = &loop->ending;
    const rd_kafka_topic_partition_list_t *ends =
        ending->hand_over_ends ? ending->hand_over_ends : loop->service->input_ends;
    if (fm_uptime_ms() < ending->ask_at_ms || !has_own_share(loop, ends)) return true;
    bool is_done;
    if (!fm_transaction_commit(loop) || !tell_clocks(loop) ||
        (ending->phase == FM_AWAIT_CLOSING && !close_groups(loop)) || !ask_group(loop, ends, &is_done))
        return false;
    if (!is_done) wait_for_others(loop);
    return !is_done || next_phase(loop);
}
