/* The order matters. The committed offsets wait for the former owner's last transaction. Only then do the
 * state topic's high watermarks cover all that it wrote, and only then may the partition be read. */
#include "worker/kafka/loop/loop.h"
#include "worker/monitor/log.h"
#include "worker/system/clock.h"

#include <inttypes.h>

enum { RESTORE_ROUND_MS = 100, RESTORE_POLL_MS = 10, LATEST_PAUSE_MS = 50, MEMORY_SLACK_BYTES = 1 << 20 };

/* Input that retention deleted is no reason to stop, since stopping would lose more. */
static void warn_of_gap(const fm_partition *partition, int64_t first) {
    fm_log(FM_LOG_WARNING,
           "%s partition %d: offsets %" PRId64 " to %" PRId64 " were deleted before they were read",
           partition->topic, partition->number, partition->committed, first - 1);
    fm_metric_add(FM_SERIES(OFFSETS_SKIPPED, NULL), (double)(first - partition->committed));
}

static bool choose_start(fm_loop *loop, fm_partition *partition, int64_t first, int64_t end) {
    int64_t committed = partition->committed;
    bool has_gap = committed >= 0 && committed < first;
    partition->start = FM_MAX(committed, first);
    if (committed > end)
        fm_error_set(&loop->error, FM_OK,
                     "%s partition %d ends at %" PRId64 ", before the committed offset %" PRId64
                     ": it was truncated or made anew. Going on would read it from its start",
                     partition->topic, partition->number, end, committed);
    else if (partition->is_truncated && committed >= 0)
        fm_error_set(&loop->error, FM_OK,
                     "%s partition %d was truncated before the committed offset %" PRId64
                     ", and holds other records there now. Going on would read it from its start",
                     partition->topic, partition->number, committed);
    else if (has_gap && !partition->is_input)
        fm_error_set(&loop->error, FM_OK,
                     "%s partition %d: offsets %" PRId64 " to %" PRId64
                     " were deleted before they reached their groups",
                     partition->topic, partition->number, committed, first - 1);
    else
        return true;
    partition->start = first;
    return fm_loss_settle(loop, partition);
}

static void activate(fm_loop *loop, fm_partition *partition) {
    partition->cursor = fm_reader_open(loop->reader, partition->topic, partition->number, partition->start,
                                       partition->stop_at, partition);
    if (partition->start == partition->committed)
        fm_reader_expect_epoch(loop->reader, partition->cursor, partition->leader_epoch);
    if (partition->is_input && partition->committed >= 0 && partition->committed < partition->start)
        warn_of_gap(partition, partition->start);
    partition->state = FM_PARTITION_ACTIVE;
    partition->is_truncated = false;
    loop->committed_at_ms = fm_uptime_ms();
    loop->survey_at_ms = loop->inputs_at_ms = 0;
}

static bool keeps_state(const fm_loop *loop, const fm_partition *partition) {
    return loop->pipeline->stateful_merge && partition->is_input != fm_pipeline_hands_over(loop->pipeline);
}

/* Looks up the first offsets and the ends, and lets the fetcher learn of partitions that were added. */
static bool measure(fm_loop *loop, const rd_kafka_topic_partition_list_t *partitions,
                    rd_kafka_topic_partition_list_t **firsts, rd_kafka_topic_partition_list_t **ends) {
    fm_cluster *cluster = loop->cluster;
    *firsts = rd_kafka_topic_partition_list_copy(partitions);
    *ends = rd_kafka_topic_partition_list_copy(partitions);
    int32_t count;
    for (int i = 0; i < partitions->cnt; i++) {
        const char *topic = partitions->elems[i].topic;
        if (i && strcmp(topic, partitions->elems[i - 1].topic) == 0) continue;
        if (!fm_cluster_partitions(cluster, cluster->admin, topic, &count, &loop->error) ||
            !fm_cluster_partitions(cluster, loop->fetcher->client, topic, &count, &loop->error))
            return false;
    }
    return fm_cluster_watermarks(cluster, cluster->admin, *firsts, RD_KAFKA_OFFSET_BEGINNING, &loop->error) &&
           fm_cluster_watermarks(cluster, cluster->admin, *ends, RD_KAFKA_OFFSET_END, &loop->error);
}

static bool begin_restore(fm_loop *loop, const rd_kafka_topic_partition_list_t *assigned) {
    const char *topic = loop->cluster->state_topic;
    rd_kafka_topic_partition_list_t *needed = rd_kafka_topic_partition_list_new(0), *firsts, *ends;
    for (int i = 0; i < assigned->cnt; i++) {
        int32_t number = assigned->elems[i].partition;
        if (keeps_state(loop, fm_assignment_find(loop, &assigned->elems[i])) &&
            !rd_kafka_topic_partition_list_find(needed, topic, number))
            rd_kafka_topic_partition_list_add(needed, topic, number);
    }
    bool is_measured = measure(loop, needed, &firsts, &ends);
    if (is_measured && needed->cnt) {
        loop->state_reader = fm_reader_new(loop->fetcher);
        loop->restore_began_ms = fm_uptime_ms();
        fm_reader_open_all(loop->state_reader, firsts, ends);
    }
    fm_partition_list_destroy(needed);
    fm_partition_list_destroy(firsts);
    fm_partition_list_destroy(ends);
    return is_measured;
}

static bool place(fm_loop *loop, const rd_kafka_topic_partition_t *committed, int64_t first, int64_t end) {
    fm_partition *partition = fm_assignment_find(loop, committed);
    partition->committed = committed->offset;
    partition->leader_epoch = fm_epoch_of_offset(committed);
    partition->note = fm_offset_note_read(committed);
    partition->end_as_of_ms = FM_NO_TIME;
    if (fm_loss_is_accepted(loop, partition)) partition->skips_unreadable_before = end;
    return (!loop->pipeline->stateful_merge || fm_offset_note_check(committed, &loop->error)) &&
           choose_start(loop, partition, first, end);
}

static void open_lane(fm_loop *loop, fm_partition *partition) {
    partition->state = FM_PARTITION_RESTORING;
    if (loop->pipeline->stateful_merge)
        partition->lane = fm_stream_open_lane(loop->engine, fm_str_of(partition->topic), partition->number,
                                              partition->note.clock_ms);
}

/* So that only what depends on a partition with no leader waits for it. */
static bool set_aside_leaderless(fm_loop *loop) {
    const char *state_topic = loop->cluster->state_topic;
    rd_kafka_topic_partition_list_t *needed = fm_assignment_list(loop, FM_PARTITION_ASSIGNED),
                                    *leaderless = rd_kafka_topic_partition_list_new(0);
    for (int i = 0, count = needed->cnt; i < count; i++)
        if (keeps_state(loop, fm_assignment_find(loop, &needed->elems[i])))
            rd_kafka_topic_partition_list_add(needed, state_topic, needed->elems[i].partition);
    bool is_known = fm_cluster_sort_out_leaderless(loop->cluster, needed, leaderless, &loop->error);
    for (size_t i = 0; is_known && i < loop->partitions.count; i++) {
        fm_partition *partition = loop->partitions.items[i];
        if (partition->state == FM_PARTITION_ASSIGNED &&
            (rd_kafka_topic_partition_list_find(leaderless, partition->topic, partition->number) ||
             (keeps_state(loop, partition) &&
              rd_kafka_topic_partition_list_find(leaderless, state_topic, partition->number))))
            partition->state = FM_PARTITION_LEADERLESS;
    }
    rd_kafka_topic_partition_list_destroy(needed);
    rd_kafka_topic_partition_list_destroy(leaderless);
    return is_known;
}

static bool outgrows_state_topic(const fm_loop *loop) {
    for (size_t i = 0; i < loop->partitions.count; i++)
        if (keeps_state(loop, loop->partitions.items[i]) &&
            loop->partitions.items[i]->number >= loop->outbox->topics.items[FM_TOPIC_STATE].partitions)
            return true;
    return false;
}

static bool locate(fm_loop *loop) {
    if (outgrows_state_topic(loop)) {
        fm_assignment_rewind(loop); /* Connecting again adds the partitions. */
        return true;
    }
    if (!set_aside_leaderless(loop)) return false;
    rd_kafka_topic_partition_list_t *assigned = fm_assignment_list(loop, FM_PARTITION_ASSIGNED),
                                    *firsts = NULL, *ends = NULL;
    for (int i = assigned->cnt; loop->restores_singly && i-- > 1;)
        if (assigned->elems[i].partition != assigned->elems[0].partition)
            rd_kafka_topic_partition_list_del_by_idx(assigned, i);
    bool is_settled = true;
    bool is_sound = fm_cluster_committed(loop->cluster, loop->membership->client, assigned, &loop->error) &&
                    fm_loss_check_offsets(loop, assigned) && fm_latest_settle(loop, assigned, &is_settled) &&
                    (!is_settled || measure(loop, assigned, &firsts, &ends));
    for (int i = 0; is_sound && is_settled && i < assigned->cnt; i++)
        is_sound = place(loop, &assigned->elems[i], firsts->elems[i].offset, ends->elems[i].offset);
    is_sound = is_sound && (!is_settled || begin_restore(loop, assigned));
    for (int i = 0; is_sound && is_settled && i < assigned->cnt; i++)
        open_lane(loop, fm_assignment_find(loop, &assigned->elems[i]));
    if (!is_settled) loop->pause_until_ms = fm_uptime_ms() + LATEST_PAUSE_MS;
    fm_partition_list_destroy(assigned);
    fm_partition_list_destroy(firsts);
    fm_partition_list_destroy(ends);
    return is_sound;
}

static bool is_restoring(const fm_loop *loop, const fm_partition *partition) {
    return partition->state == FM_PARTITION_RESTORING && keeps_state(loop, partition);
}

/* A former owner may have left a little more than the limit, with its last message. */
static bool fits_memory(fm_loop *loop, size_t limits) {
    size_t limit = (size_t)loop->pipeline->limits.merge_memory / loop->service->settings.threads;
    return fm_stream_memory(loop->engine) <= limits * limit + FM_MAX(limit / 8, (size_t)MEMORY_SLACK_BYTES) ||
           fm_fail(&loop->error, FM_E_FATAL,
                   "the open groups of this thread's partitions take more than its %zu bytes of "
                   "limits.merge_memory; raise that, or start more workers together",
                   limit);
}

/* On the way, a partition holds groups whose tombstones are still to come: up to the limit, for each. */
static bool has_room_to_restore(fm_loop *loop) {
    if (fits_memory(loop, 2)) return true;
    if (loop->restores_singly) return false;
    loop->restores_singly = true;
    return fm_fail(&loop->error, FM_E_UNAVAILABLE,
                   "restoring one partition at a time, to keep to limits.merge_memory");
}

static bool read_state(fm_loop *loop) {
    FM_VECTOR(fm_partition *) restoring = {0};
    for (size_t i = 0; i < loop->partitions.count; i++)
        if (is_restoring(loop, loop->partitions.items[i])) FM_PUSH(restoring, loop->partitions.items[i]);
    fm_read read = FM_READ_NOTHING;
    int64_t records = 0, until_ms = fm_uptime_ms() + RESTORE_ROUND_MS;
    while (restoring.count && read != FM_READ_FAILED && !fm_reader_has_ended(loop->state_reader) &&
           fm_uptime_ms() < until_ms) {
        const fm_message *message;
        fm_cursor *cursor;
        if ((read = fm_reader_peek(loop->state_reader, RESTORE_POLL_MS, &message, &cursor, &loop->error)) !=
            FM_READ_MESSAGE)
            continue;
        for (size_t i = 0; i < restoring.count; i++)
            if (restoring.items[i]->number == cursor->partition)
                fm_stream_restore(loop->engine, restoring.items[i]->lane, message->key, message->value);
        fm_reader_take(loop->state_reader);
        if (!has_room_to_restore(loop)) read = FM_READ_FAILED;
        records++;
    }
    if (!restoring.count || fm_reader_has_ended(loop->state_reader)) {
        fm_reader_destroy(loop->state_reader);
        loop->state_reader = NULL;
    }
    free(restoring.items);
    fm_metric_add(FM_SERIES(RESTORED_RECORDS, NULL), (double)records);
    return read != FM_READ_FAILED;
}

static bool end_restore(fm_loop *loop, fm_partition *partition) {
    if (!fm_stream_restored(loop->engine, partition->lane, &loop->error)) return false;
    int64_t groups = (int64_t)fm_lane_open_groups(partition->lane), expected = partition->note.open_groups;
    if (expected != FM_GROUPS_UNKNOWN && groups != expected) {
        fm_error_set(&loop->error, FM_OK,
                     "%s holds %" PRId64
                     " open groups of %s partition %d, and the last commit counted %" PRId64
                     ": the topic was deleted or changed",
                     loop->cluster->state_topic, groups, partition->topic, partition->number, expected);
        if (!fm_loss_settle(loop, partition)) return false;
    }
    fm_log(FM_LOG_INFO, "restored %s partition %d in %" PRId64 " ms (open groups: %" PRId64 ")",
           partition->topic, partition->number, fm_uptime_ms() - loop->restore_began_ms, groups);
    return true;
}

static bool restore(fm_loop *loop) {
    if (loop->state_reader && !read_state(loop)) return false;
    fm_assignment_publish(loop);
    if (loop->state_reader) return true;
    for (size_t i = 0; i < loop->partitions.count; i++) {
        fm_partition *partition = loop->partitions.items[i];
        if (is_restoring(loop, partition) && !end_restore(loop, partition)) return false;
    }
    if (loop->pipeline->stateful_merge && !fits_memory(loop, 1)) return false;
    bool has_activated = false;
    for (size_t i = 0; i < loop->partitions.count; i++) {
        fm_partition *partition = loop->partitions.items[i];
        if (partition->state != FM_PARTITION_RESTORING) continue;
        fm_clocks_correct(loop, partition);
        activate(loop, partition);
        has_activated = true;
    }
    if (has_activated) loop->doubted_since_ms = 0;
    return true;
}

bool fm_activation_step(fm_loop *loop) {
    if (!loop->state_reader && !locate(loop)) return false;
    if (!loop->engine || restore(loop)) return true;
    fm_assignment_rewind(loop);
    return false;
}
