#include "worker/kafka/commit_record.h"

#include "core/state/stored.h"
#include "worker/kafka/producer.h"
#include "worker/kafka/scan.h"

/* They are all in one partition, so that a pipeline without a merge needs no more. */
enum { RECORDS_PARTITION = 0 };

bool fm_commit_records_write(fm_cluster *cluster, const fm_topics *written,
                             const rd_kafka_topic_partition_list_t *partitions, fm_error *error) {
    fm_topic state;
    if (cluster->state_topic_obstacle)
        return fm_fail(error, FM_E_FATAL, "the topic '%s' %s", cluster->state_topic,
                       cluster->state_topic_obstacle);
    if (!fm_topics_prepare_state(cluster, written, &state, error)) return false;
    /* Apart from the loop's producer, whose transactions a missing right here must not fail. */
    fm_topics topics = {&state, 1, FM_TOPICS_TO_RUN};
    fm_producer *producer = fm_producer_new(cluster, &topics, NULL, error);
    bool is_written = producer && fm_producer_start(producer, error);
    fm_arena arena = {0};
    for (int i = 0; is_written && i < partitions->cnt; i++) {
        fm_message record =
            fm_commit_record(&arena, fm_str_of(partitions->elems[i].topic), partitions->elems[i].partition);
        fm_producer_send(producer, 0, RECORDS_PARTITION, &record);
    }
    if (is_written && !(is_written = fm_producer_flush(producer))) *error = *fm_producer_failure(producer);
    fm_producer_destroy(producer);
    fm_arena_free(&arena);
    return is_written;
}

typedef struct {
    const rd_kafka_topic_partition_list_t *committed;
    rd_kafka_topic_partition_list_t *lost;
    fm_arena arena;
} search;

/* A merge's summary of the partition proves the same, and workers that write no such records write those. */
static fm_scan_step visit(void *context, const fm_message *message, fm_error *error) {
    (void)error;
    search *looking = context;
    if (!message->value.data || fm_is_group_key(message->key)) return FM_SCAN_NEXT;
    fm_arena_reset(&looking->arena);
    fm_state_key key = fm_state_key_read(&looking->arena, message->key);
    if (key.kind == FM_STATE_KEY_FOREIGN) return FM_SCAN_NEXT;
    const rd_kafka_topic_partition_t *found = rd_kafka_topic_partition_list_find(
        looking->committed, fm_arena_copy(&looking->arena, key.topic).data, (int32_t)key.partition);
    if (found && found->offset < 0 &&
        !rd_kafka_topic_partition_list_find(looking->lost, found->topic, found->partition))
        rd_kafka_topic_partition_list_add(looking->lost, found->topic, found->partition);
    return FM_SCAN_NEXT;
}

static bool lacks_offset(const rd_kafka_topic_partition_list_t *committed, int32_t partition) {
    for (int i = 0; i < committed->cnt; i++)
        if (committed->elems[i].offset < 0 &&
            (partition == RECORDS_PARTITION || committed->elems[i].partition == partition))
            return true;
    return false;
}

bool fm_commit_records_find_lost(fm_fetcher *fetcher, const rd_kafka_topic_partition_list_t *committed,
                                 rd_kafka_topic_partition_list_t *lost, fm_error *error) {
    fm_cluster *cluster = fetcher->context.cluster;
    int32_t count;
    if (cluster->is_embedded || cluster->state_topic_obstacle || !lacks_offset(committed, RECORDS_PARTITION))
        return true;
    if (!fm_cluster_partitions(cluster, cluster->admin, cluster->state_topic, &count, error)) return false;
    if (count <= 0) return true;
    search looking = {.committed = committed, .lost = lost};
    fm_stretches stretches;
    bool is_read = fm_stretches_of(fetcher, cluster->state_topic, &stretches, error);
    for (int i = 0; is_read && i < stretches.starts->cnt; i++)
        if (!lacks_offset(committed, stretches.starts->elems[i].partition))
            stretches.starts->elems[i].offset = stretches.ends->elems[i].offset;
    is_read = is_read && fm_scan(fetcher, stretches, visit, &looking, error);
    fm_stretches_free(&stretches);
    fm_arena_free(&looking.arena);
    /* Only a merge needs the right to read the topic. */
    return is_read || (error->code == FM_E_FATAL && !cluster->pipeline->stateful_merge);
}

void fm_commit_records_describe_loss(const fm_pipeline *pipeline, const rd_kafka_topic_partition_t *lost,
                                     fm_error *error) {
    fm_error_set(
        error, FM_E_FATAL,
        "the group '%s' had an offset for %s partition %d, and has none now: it expired, or it or the "
        "topic was deleted. Going on would double or skip records%s. Set the offset with "
        "kafka-consumer-groups.sh if you know it",
        pipeline->input.group.data, lost->topic, lost->partition,
        pipeline->stateful_merge ? ", and count the members of open groups twice" : "");
}
