/* One command's view of the Kafka cluster, shared by its threads. A request fails with FM_E_UNAVAILABLE
 * within a few seconds, and may then be repeated, or with FM_E_FATAL. */
#pragma once

#include "worker/kafka/client.h"

#include <pthread.h>

enum { FM_REQUEST_TIMEOUT_MS = 3000 };

struct fm_cluster {
    const fm_pipeline *pipeline;
    rd_kafka_t *admin;
    char address[256];
    const char *state_topic, *repartition_topic, *replayed_topic;
    bool is_embedded; /* librdkafka's mock, which has no topic settings. */
    /* Set before any loop starts. The first is the count that places the groups of `scope: all`, and the
     * second the topic's own, which is larger only while those groups are being finished. */
    int32_t placing_partitions, repartition_partitions;
    const char *state_topic_obstacle; /* Why a pipeline with no merge does without it, or NULL. */

    fm_client_context context;
    struct fm_oauth *oauth;
    fm_arena arena;
    pthread_mutex_t lock; /* For the two below. */
    fm_error trouble;
    int64_t trouble_at_ms;
};

/* Makes no request yet. */
fm_cluster *fm_cluster_new(const fm_pipeline *pipeline, fm_error *error);
void fm_cluster_destroy(fm_cluster *cluster);

/* Asks the brokers through `client`, which learns the answer too. The count is 0 if there is no such
 * topic, and -1 if this user may not know. */
bool fm_cluster_partitions(fm_cluster *cluster, rd_kafka_t *client, const char *topic, int32_t *count,
                           fm_error *error);
typedef struct {
    int replicas;        /* Of the topic's first partition. */
    int32_t answered_by; /* A broker's id. */
} fm_placement;

bool fm_cluster_placement(fm_cluster *cluster, const char *topic, fm_placement *placement, fm_error *error);
/* Moves the partitions that have no leader from `list`, which is sorted, to `leaderless`. */
bool fm_cluster_sort_out_leaderless(fm_cluster *cluster, rd_kafka_topic_partition_list_t *list,
                                    rd_kafka_topic_partition_list_t *leaderless, fm_error *error);
/* The first offset of a partition with a timestamp of `time_ms` or later; INT64_MAX if there is none. */
bool fm_cluster_offset_at(fm_cluster *cluster, const char *topic, int32_t partition, int64_t time_ms,
                          int64_t *offset, fm_error *error);
/* Appends all of a topic's partitions. Fails if it has none. */
bool fm_cluster_list(fm_cluster *cluster, const char *topic, rd_kafka_topic_partition_list_t *list,
                     fm_error *error);
/* Sets each offset to the partition's first, for RD_KAFKA_OFFSET_BEGINNING, or its end, for
 * RD_KAFKA_OFFSET_END: the high watermark through the admin client, the last stable offset through others. */
bool fm_cluster_watermarks(fm_cluster *cluster, rd_kafka_t *client, rd_kafka_topic_partition_list_t *list,
                           int64_t which, fm_error *error);
/* Sets each offset and its metadata to the group's, or to a negative number. Waits for offsets that are in
 * an open transaction. `member` need not have joined. */
bool fm_cluster_committed(fm_cluster *cluster, rd_kafka_t *member, rd_kafka_topic_partition_list_t *list,
                          fm_error *error);

/* Accepts NULL. */
void fm_partition_list_destroy(rd_kafka_topic_partition_list_t *list);
