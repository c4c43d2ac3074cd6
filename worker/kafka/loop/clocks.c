/* "At the end" must be fresh: note the time, ask for the high watermarks, and move a partition's clock to
 * that time once its position gets there. The same question gives the lag, and shows an outage to an idle
 * loop. */
#include "worker/clock.h"
#include "worker/kafka/loop/loop.h"
#include "worker/monitor/flood.h"

enum {
    MERGE_SURVEY_MS = 250,
    PLAIN_SURVEY_MS = 2000,
    FAILED_SURVEY_MS = 3000,
    MARK_MS = 1000,
    TRIM_MS = 30000,
};

static bool survey_ends(fm_loop *loop) {
    fm_cluster *cluster = loop->cluster;
    rd_kafka_topic_partition_list_t *ends = fm_assignment_list(loop, FM_PARTITION_ACTIVE);
    int64_t as_of_ms = fm_now_ms();
    int32_t count;
    bool is_known =
        ends->cnt ? fm_cluster_watermarks(cluster, cluster->admin, ends, RD_KAFKA_OFFSET_END, &loop->error)
                  : fm_cluster_partitions(cluster, cluster->admin, loop->pipeline->input.topics.items[0].data,
                                          &count, &loop->error);
    for (int i = 0; is_known && i < ends->cnt; i++) {
        fm_partition *partition = fm_assignment_find(loop, &ends->elems[i]);
        int64_t end = ends->elems[i].offset;
        fm_metric_set(FM_SERIES(LAG, partition->topic, partition->number_text),
                      (double)FM_MAX(0, end - partition->cursor->position));
        /* An end that is still ahead is kept, or a busy partition would never get there. */
        if (!partition->lane || !partition->is_input ||
            (partition->end_as_of_ms != FM_NO_TIME && end > partition->end))
            continue;
        partition->end = end;
        partition->end_as_of_ms = as_of_ms;
    }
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
        fm_flood_log(FM_LOG_WARNING, "failures to delete merged hand-overs", 1, loop->error.message);
    rd_kafka_topic_partition_list_destroy(offsets);
}

/* An outage here holds up only the clocks, so the loop does not pause for it. */
bool fm_clocks_survey(fm_loop *loop) {
    if (fm_uptime_ms() < loop->survey_at_ms) return true;
    fm_producer_poll(loop->outbox->producer);
    rd_kafka_poll(loop->fetcher->client, 0);
    if (survey_ends(loop) && survey_inputs(loop)) {
        fm_outage_end(&loop->survey_outage);
        trim_hand_overs(loop);
        loop->survey_at_ms =
            fm_uptime_ms() + (loop->pipeline->stateful_merge ? MERGE_SURVEY_MS : PLAIN_SURVEY_MS);
        return true;
    }
    if (loop->error.code != FM_E_UNAVAILABLE) return false;
    fm_outage_note(&loop->survey_outage, &loop->error);
    loop->survey_at_ms = fm_uptime_ms() + FAILED_SURVEY_MS;
    return true;
}

static bool tick(fm_loop *loop, fm_partition *partition) {
    bool is_at_end = partition->end_as_of_ms != FM_NO_TIME && partition->cursor->position >= partition->end;
    if (!is_at_end && !partition->needs_tick) return true;
    fm_outcome outcome;
    do {
        outcome = fm_stream_tick(loop->engine, partition->lane, partition->end_as_of_ms);
        if (!fm_transaction_follow(loop, outcome)) return false;
    } while (outcome == FM_AGAIN);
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
