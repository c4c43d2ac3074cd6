#include "worker/kafka/scan.h"

#include "worker/kafka/membership.h"
#include "worker/kafka/trouble.h"

enum { POLL_MS = 100, MOST_SILENT_POLLS = 150 };

bool fm_stretches_of(fm_fetcher *fetcher, const char *topic, fm_stretches *stretches, fm_error *error) {
    fm_cluster *cluster = fetcher->context.cluster;
    int32_t count;
    *stretches = (fm_stretches){rd_kafka_topic_partition_list_new(0), NULL};
    if (!fm_cluster_list(cluster, topic, stretches->starts, error) ||
        !fm_cluster_partitions(cluster, fetcher->client, topic, &count, error))
        return false;
    stretches->ends = rd_kafka_topic_partition_list_copy(stretches->starts);
    return fm_cluster_watermarks(cluster, fetcher->client, stretches->starts, RD_KAFKA_OFFSET_BEGINNING,
                                 error) &&
           fm_cluster_watermarks(cluster, fetcher->client, stretches->ends, RD_KAFKA_OFFSET_END, error);
}

bool fm_stretches_unread(fm_fetcher *fetcher, const char *topic, fm_start_from start_from,
                         fm_stretches *stretches, fm_error *error) {
    fm_cluster *cluster = fetcher->context.cluster;
    if (!fm_stretches_of(fetcher, topic, stretches, error)) return false;
    rd_kafka_topic_partition_list_t *committed = rd_kafka_topic_partition_list_copy(stretches->starts);
    fm_membership *outsider = fm_membership_new(cluster, NULL, error);
    bool is_known = outsider && fm_cluster_committed(cluster, outsider->client, committed, error);
    /* A refusal to name the group's coordinator looks like a timeout, until the client is polled. */
    fm_error refusal;
    if (outsider && !is_known && !fm_membership_poll(outsider, 0, &refusal)) *error = refusal;
    bool starts_at_end = start_from == FM_START_LATEST;
    for (int i = 0; i < committed->cnt; i++)
        starts_at_end = starts_at_end && committed->elems[i].offset < 0;
    for (int i = 0; is_known && i < committed->cnt; i++) {
        int64_t *start = &stretches->starts->elems[i].offset;
        *start = FM_MAX(*start, (starts_at_end ? stretches->ends : committed)->elems[i].offset);
    }
    fm_membership_destroy(outsider);
    rd_kafka_topic_partition_list_destroy(committed);
    return is_known;
}

void fm_stretches_free(fm_stretches *stretches) {
    fm_partition_list_destroy(stretches->starts);
    fm_partition_list_destroy(stretches->ends);
    *stretches = (fm_stretches){0};
}

bool fm_scan(fm_fetcher *fetcher, fm_stretches stretches, fm_scan_visitor *visit, void *context,
             fm_error *error) {
    fm_reader *reader = fm_reader_new(fetcher);
    fm_reader_open_all(reader, stretches.starts, stretches.ends);
    bool is_sound = true;
    for (int silent_polls = 0; is_sound && !fm_reader_has_ended(reader);) {
        const fm_message *message;
        fm_cursor *cursor;
        fm_read read = fm_reader_peek(reader, POLL_MS, &message, &cursor, error);
        fm_scan_step step = read == FM_READ_MESSAGE ? visit(context, message, error) : FM_SCAN_NEXT;
        is_sound = read != FM_READ_FAILED && step != FM_SCAN_FAILED;
        silent_polls = read == FM_READ_NOTHING ? silent_polls + 1 : 0;
        if (read == FM_READ_MESSAGE) fm_reader_take(reader);
        if (step == FM_SCAN_NEXT_PARTITION) fm_reader_close(reader, cursor);
        if (silent_polls > MOST_SILENT_POLLS)
            is_sound = fm_trouble_fail(fetcher->context.cluster, error, RD_KAFKA_RESP_ERR__TIMED_OUT,
                                       "read '%s'", stretches.starts->elems[0].topic);
    }
    fm_reader_destroy(reader);
    return is_sound;
}
