#include "worker/kafka/leftovers.h"

#include "core/engine/stored.h"
#include "core/record/table.h"
#include "worker/kafka/membership.h"
#include "worker/kafka/scan.h"
#include "worker/kafka/topics.h"

#include <inttypes.h>

/* Enough offsets to hold a state partition's latest summary, unless transactions were aborted. */
enum { TAIL_OFFSETS = 64 };

typedef struct {
    fm_cluster *cluster;
    fm_fetcher *fetcher;
    fm_str rule;                    /* Absent without a merge across messages. */
    int32_t repartition_partitions; /* As a summary of this pipeline would give it. */
    bool *ends_as_ours;             /* For each state partition. */
    fm_table summaries;             /* The latest of each lane. */
    fm_arena kept, scratch;
} inquiry;

static bool is_ours(const inquiry *in, const fm_lane_summary *summary) {
    return in->rule.data && fm_str_equal(summary->rule, in->rule) &&
           summary->repartition_partitions == in->repartition_partitions;
}

static fm_scan_step visit_tail(void *context, const fm_message *message, fm_error *error) {
    (void)error;
    inquiry *in = context;
    fm_lane_summary summary;
    if (fm_lane_summary_read(&in->scratch, message->key, message->value, &summary))
        in->ends_as_ours[message->origin.partition] = is_ours(in, &summary);
    fm_arena_reset(&in->scratch);
    return FM_SCAN_NEXT;
}

static fm_scan_step visit_all(void *context, const fm_message *message, fm_error *error) {
    (void)error;
    inquiry *in = context;
    fm_lane_summary summary;
    if (fm_lane_summary_read(&in->scratch, message->key, message->value, &summary)) {
        fm_lane_summary *latest = fm_table_get(&in->summaries, message->key);
        if (!latest)
            fm_table_put(&in->summaries, fm_arena_copy(&in->kept, message->key),
                         latest = FM_ARENA_NEW(&in->kept, fm_lane_summary));
        summary.rule =
            fm_str_equal(summary.rule, latest->rule) ? latest->rule : fm_arena_copy(&in->kept, summary.rule);
        *latest = summary;
    }
    fm_arena_reset(&in->scratch);
    return FM_SCAN_NEXT;
}

static bool check_summaries(const inquiry *in, fm_error *error) {
    const fm_lane_summary *foreign = NULL;
    int64_t groups = 0;
    for (size_t i = 0; i < in->summaries.capacity; i++) {
        const fm_lane_summary *summary = in->summaries.slots[i].value;
        if (!summary || !summary->open_groups || is_ours(in, summary)) continue;
        foreign = summary;
        groups += summary->open_groups;
    }
    if (!foreign) return true;
    if (fm_str_equal(foreign->rule, in->rule))
        return fm_fail(error, FM_E_FATAL,
                       "%s holds open groups that were placed when %s had %" PRId64
                       " partitions, and it has %d. "
                       "Stop all workers, delete that topic and create it with the former count",
                       in->cluster->state_topic, in->cluster->repartition_topic,
                       foreign->repartition_partitions, in->repartition_partitions);
    return fm_fail(error, FM_E_FATAL, "%s holds open groups (%" PRId64 ") of the merge %.*s, and %s. %s",
                   in->cluster->state_topic, groups, FM_STR_ARG(foreign->rule),
                   in->rule.data ? "this one has another group_by, scan, scope or strategy"
                                 : "this pipeline has no merge across messages",
                   FM_OTHER_RULE_ADVICE);
}

/* A partition whose last summary is of this rule passed this check before, so it is not read whole. */
static bool scan_state(inquiry *in, fm_stretches all, fm_error *error) {
    fm_stretches tails = {rd_kafka_topic_partition_list_copy(all.starts), all.ends};
    in->ends_as_ours = fm_arena_zeroed(&in->kept, (size_t)all.starts->cnt * sizeof(bool));
    for (int i = 0; i < all.starts->cnt; i++)
        tails.starts->elems[i].offset =
            FM_MAX(all.starts->elems[i].offset, all.ends->elems[i].offset - TAIL_OFFSETS);
    bool is_read = fm_scan(in->fetcher, tails, visit_tail, in, error);
    rd_kafka_topic_partition_list_destroy(tails.starts);
    for (int i = 0; i < all.starts->cnt; i++)
        if (in->ends_as_ours[all.starts->elems[i].partition])
            all.starts->elems[i].offset = all.ends->elems[i].offset;
    return is_read && fm_scan(in->fetcher, all, visit_all, in, error) && check_summaries(in, error);
}

static fm_scan_step visit_hand_over(void *context, const fm_message *message, fm_error *error) {
    inquiry *in = context;
    char ours[FM_RULE_DIGEST_BYTES];
    fm_str theirs;
    fm_arena_reset(&in->scratch);
    if (!fm_hand_over_rule(&in->scratch, message->value, &theirs)) return FM_SCAN_NEXT;
    fm_rule_digest(in->rule, ours);
    if (fm_str_equal(theirs, fm_str_of(ours))) return FM_SCAN_NEXT_PARTITION;
    fm_error_set(error, FM_E_FATAL,
                 "%s holds records on their way to a merge that this pipeline does not have. %s",
                 in->cluster->repartition_topic, FM_OTHER_RULE_ADVICE);
    return FM_SCAN_FAILED;
}

static bool scan_hand_overs(inquiry *in, fm_stretches all, fm_error *error) {
    rd_kafka_topic_partition_list_t *committed = rd_kafka_topic_partition_list_copy(all.starts);
    fm_membership *outsider = fm_membership_new(in->cluster, NULL, error);
    bool is_known = outsider && fm_cluster_committed(in->cluster, outsider->client, committed, error);
    /* A refusal to name the group's coordinator looks like a timeout, until the client is polled. */
    fm_error refusal;
    if (outsider && !is_known && !fm_membership_poll(outsider, 0, &refusal)) *error = refusal;
    for (int i = 0; is_known && i < committed->cnt; i++)
        all.starts->elems[i].offset = FM_MAX(all.starts->elems[i].offset, committed->elems[i].offset);
    fm_membership_destroy(outsider);
    rd_kafka_topic_partition_list_destroy(committed);
    return is_known && fm_scan(in->fetcher, all, visit_hand_over, in, error);
}

static bool check_topic(inquiry *in, const char *topic, bool (*scan)(inquiry *, fm_stretches, fm_error *),
                        fm_error *error) {
    fm_stretches all = {0};
    bool is_clear = (in->fetcher || (in->fetcher = fm_fetcher_new(in->cluster, error))) &&
                    fm_stretches_of(in->fetcher, topic, &all, error) && scan(in, all, error);
    fm_stretches_free(&all);
    return is_clear;
}

bool fm_leftovers_check(fm_cluster *cluster, fm_error *error) {
    const fm_pipeline *pipeline = cluster->pipeline;
    int32_t state_partitions, repartition_partitions;
    if (!fm_cluster_partitions(cluster, cluster->admin, cluster->state_topic, &state_partitions, error) ||
        !fm_cluster_partitions(cluster, cluster->admin, cluster->repartition_topic, &repartition_partitions,
                               error))
        return false;
    inquiry in = {.cluster = cluster,
                  .repartition_partitions = fm_pipeline_hands_over(pipeline) ? repartition_partitions : 0};
    if (pipeline->stateful_merge) in.rule = ((const fm_merge *)pipeline->stateful_merge->config)->rule;
    bool is_clear =
        (state_partitions <= 0 || check_topic(&in, cluster->state_topic, scan_state, error)) &&
        (repartition_partitions <= 0 || check_topic(&in, cluster->repartition_topic, scan_hand_overs, error));
    fm_fetcher_destroy(in.fetcher);
    fm_table_free(&in.summaries);
    fm_arena_free(&in.kept);
    fm_arena_free(&in.scratch);
    return is_clear;
}
