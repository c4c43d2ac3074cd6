/* "At the end" must be fresh: note the time, ask for the high watermarks, and move a partition's clock to
 * that time once its position gets there. The same question gives the lag, and shows an outage to an idle
 * loop. */
#include "worker/kafka/loop/loop.h"
#include "worker/monitor/log_throttle.h"
#include "worker/system/clock.h"

enum {
    MERGE_SURVEY_MS = 250,
    PLAIN_SURVEY_MS = 2000,
    FAILED_SURVEY_MS = 3000,
    MARK_MS = 1000,
    TRIM_MS = 30000,
};

void fm_clocks_correct(fm_loop *loop, fm_partition *partition) {
    if (partition->lane && fm_stream_correct_clock(loop->engine, partition->lane, fm_now_ms()))
        fm_log(FM_LOG_WARNING,
               "%s partition %d has times that are far ahead of this host's clock, and takes the present "
               "for them; check the clocks of the workers' hosts",
               partition->topic, partition->number);
}

/* Takes the partitions with no leader out of `active`, and lets those that were waiting for one try again. */
static bool survey_leaders(fm_loop *loop, rd_kafka_topic_partition_list_t *active, int64_t began_ms) {
    rd_kafka_topic_partition_list_t *leaderless = rd_kafka_topic_partition_list_new(0);
    bool is_known = fm_cluster_sort_out_leaderless(loop->cluster, active, leaderless, &loop->error);
    for (size_t i = 0; is_known && i < loop->partitions.count; i++) {
        fm_partition *partition = loop->partitions.items[i];
        partition->has_no_leader =
            partition->state == FM_PARTITION_LEADERLESS ||
            rd_kafka_topic_partition_list_find(leaderless, partition->topic, partition->number);
        if (partition->has_no_leader) fm_stall_note(&partition->stall, began_ms);
        if (partition->state == FM_PARTITION_LEADERLESS && began_ms >= loop->activate_at_ms)
            partition->state = FM_PARTITION_ASSIGNED;
    }
    if (began_ms >= loop->activate_at_ms) loop->activate_at_ms = began_ms + FAILED_SURVEY_MS;
    rd_kafka_topic_partition_list_destroy(leaderless);
    return is_known;
}

static const fm_partition *find_leaderless(const fm_loop *loop) {
    for (size_t i = 0; i < loop->partitions.count; i++)
        if (loop->partitions.items[i]->has_no_leader ||
            loop->partitions.items[i]->state == FM_PARTITION_LEADERLESS)
            return loop->partitions.items[i];
    return NULL;
}

static void note_end(fm_loop *loop, const rd_kafka_topic_partition_t *end, int64_t as_of_ms) {
    fm_partition *partition = fm_assignment_find(loop, end);
    fm_metric_set(FM_SERIES(LAG, partition->topic, partition->number_text),
                  (double)FM_MAX(0, end->offset - partition->cursor->position));
    fm_clocks_correct(loop, partition);
    /* An end that is still ahead is kept, or a busy partition would never get there. */
    if (!partition->lane || !partition->is_input ||
        (partition->end_as_of_ms != FM_NO_TIME && end->offset > partition->end))
        return;
    partition->end = end->offset;
    partition->end_as_of_ms =
        as_of_ms - FM_MAX(fm_stall_delay_ms(&loop->stall), fm_stall_delay_ms(&partition->stall));
}

static bool survey_ends(fm_loop *loop) {
    fm_cluster *cluster = loop->cluster;
    rd_kafka_topic_partition_list_t *ends = fm_assignment_list(loop, FM_PARTITION_ACTIVE);
    int64_t began_ms = fm_uptime_ms(), as_of_ms = fm_now_ms();
    int32_t count;
    bool doubts_leaders = loop->survey_outage.cause.code || find_leaderless(loop);
    bool is_known =
        (!doubts_leaders || survey_leaders(loop, ends, began_ms)) &&
        (ends->cnt ? fm_cluster_watermarks(cluster, cluster->admin, ends, RD_KAFKA_OFFSET_END, &loop->error)
                   : fm_cluster_partitions(cluster, cluster->admin,
                                           loop->pipeline->input.topics.items[0].data, &count, &loop->error));
    (is_known ? fm_stall_note_wait : fm_stall_note)(&loop->stall, began_ms);
    for (int i = 0; is_known && i < ends->cnt; i++)
        note_end(loop, &ends->elems[i], as_of_ms);
    rd_kafka_topic_partition_list_destroy(ends);
    return is_known;
}

static bool survey_inputs(fm_loop *loop) {
    if (!fm_pipeline_hands_over(loop->pipeline) || fm_uptime_ms() < loop->inputs_at_ms) return true;
    fm_texts topics = loop->pipeline->input.topics;
    int32_t *counts = fm_alloc_zeroed(topics.count, sizeof *counts);
    int64_t as_of_ms = fm_now_ms();
    bool is_known = true;
    for (size_t i = 0; is_known && i < topics.count; i++)
        is_known = fm_cluster_partitions(loop->cluster, loop->cluster->admin, topics.items[i].data,
                                         &counts[i], &loop->error) &&
                   (counts[i] > 0 || fm_fail(&loop->error, FM_E_UNAVAILABLE, "the input topic '%s' is gone",
                                             topics.items[i].data));
    int32_t repartitions = 0;
    is_known = is_known &&
               fm_cluster_partitions(loop->cluster, loop->cluster->admin, loop->cluster->repartition_topic,
                                     &repartitions, &loop->error) &&
               fm_topics_check_repartition(loop->cluster, repartitions, &loop->error);
    if (is_known) fm_stream_set_inputs(loop->engine, counts, as_of_ms);
    for (size_t i = 0; is_known && i < loop->partitions.count; i++)
        loop->partitions.items[i]->needs_tick = !loop->partitions.items[i]->is_input;
    loop->inputs_at_ms = fm_uptime_ms() + MARK_MS;
    free(counts);
    return is_known;
}

static void trim_hand_overs(fm_loop *loop) {
    if (loop->cluster->is_embedded || fm_uptime_ms() < loop->trim_at_ms) return;
    rd_kafka_topic_partition_list_t *offsets = rd_kafka_topic_partition_list_new(0);
    for (size_t i = 0; i < loop->partitions.count; i++) {
        const fm_partition *partition = loop->partitions.items[i];
        if (!partition->is_input && partition->committed > 0)
            rd_kafka_topic_partition_list_add(offsets, partition->topic, partition->number)->offset =
                partition->committed;
    }
    if (offsets->cnt) loop->trim_at_ms = fm_uptime_ms() + TRIM_MS;
    if (offsets->cnt && !fm_admin_trim(loop->cluster, offsets, &loop->error))
        fm_log_throttled(FM_LOG_WARNING, "failures to delete merged hand-overs", 1, loop->error.message);
    rd_kafka_topic_partition_list_destroy(offsets);
}

/* An outage here holds up only the clocks, so the loop does not pause for it. */
bool fm_clocks_survey(fm_loop *loop) {
    if (fm_uptime_ms() < loop->survey_at_ms) return true;
    fm_producer_poll(loop->outbox->producer);
    rd_kafka_poll(loop->fetcher->client, 0);
    if (survey_ends(loop) && survey_inputs(loop)) {
        const fm_partition *leaderless = find_leaderless(loop);
        if (leaderless)
            fm_error_set(&loop->error, FM_E_UNAVAILABLE, "%s partition %d, or its state, has no leader",
                         leaderless->topic, leaderless->number);
        if (leaderless)
            fm_backoff_note(&loop->survey_outage, &loop->error);
        else
            fm_backoff_end(&loop->survey_outage);
        trim_hand_overs(loop);
        loop->survey_at_ms =
            fm_uptime_ms() + (loop->pipeline->stateful_merge ? MERGE_SURVEY_MS : PLAIN_SURVEY_MS);
        return true;
    }
    if (loop->error.code != FM_E_UNAVAILABLE) return false;
    fm_backoff_note(&loop->survey_outage, &loop->error);
    loop->survey_at_ms = fm_uptime_ms() + FAILED_SURVEY_MS;
    return true;
}

static bool tick(fm_loop *loop, fm_partition *partition) {
    if (partition->state != FM_PARTITION_ACTIVE) return true;
    bool is_at_end = partition->end_as_of_ms != FM_NO_TIME && partition->cursor->position >= partition->end;
    if (!is_at_end && !partition->needs_tick) return true;
    if (!fm_transaction_close_groups(loop, partition, false)) return false;
    partition->end_as_of_ms = FM_NO_TIME;
    partition->needs_tick = false;
    return true;
}

bool fm_clocks_tick(fm_loop *loop) {
    for (size_t i = 0; loop->pipeline->stateful_merge && i < loop->partitions.count; i++)
        if (!tick(loop, loop->partitions.items[i])) return false;
    if (!fm_pipeline_hands_over(loop->pipeline) || fm_uptime_ms() < loop->mark_at_ms) return true;
    fm_stream_send_mark(loop->engine);
    loop->mark_at_ms = fm_uptime_ms() + MARK_MS;
    return true;
}
