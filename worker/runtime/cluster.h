/* One command's view of the Kafka cluster: its ports, and the topics of its pipeline. Threads share it. */
#pragma once

#include "core/pipeline/pipeline.h"
#include "worker/runtime/ports.h"

typedef struct {
    const fm_pipeline *pipeline;
    fm_ports *ports;
    fm_clock *clock;
    fm_admin *admin;
    const fm_stage *stateful_stage; /* The one that keeps state across messages, or NULL. */
    bool repartitions;              /* Whether its records pass through the repartition topic. */
    const char *state_topic, *repartition_topic, *replayed_topic;

    /* The preflight sets these. The first is the count that places keys, and the second the topic's own,
     * which is larger only while the groups that were placed before it grew are being finished. */
    int32_t placing_partitions, repartition_partitions;
    const char *state_topic_problem; /* Why a stateless pipeline does without that topic, or NULL. */
    fm_arena arena;
} fm_cluster;

/* Borrows both, and makes no request. */
fm_cluster *fm_cluster_new(const fm_pipeline *pipeline, fm_ports *ports);
void fm_cluster_destroy(fm_cluster *cluster);

/* The count is 0 if there is no such topic, and -1 if this user may not know. */
bool fm_cluster_partitions(fm_cluster *cluster, const char *topic, int32_t *count, fm_error *error);
/* Appends all of a topic's partitions. Fails if it has none. */
bool fm_cluster_list(fm_cluster *cluster, const char *topic, fm_partitions *list, fm_error *error);
/* Sets each offset to the partition's first, for FM_OFFSET_BEGINNING, or its high watermark, for
 * FM_OFFSET_END. */
bool fm_cluster_offsets(fm_cluster *cluster, fm_partitions *list, int64_t which, fm_error *error);
/* The first offset with a timestamp of `time_ms` or later; INT64_MAX if there is none, or no such partition.
 */
bool fm_cluster_offset_at(fm_cluster *cluster, const char *topic, int32_t partition, int64_t time_ms,
                          int64_t *offset, fm_error *error);
/* Appends the partitions that have no leader, of the topics in `list`. */
bool fm_cluster_leaderless(fm_cluster *cluster, const fm_partitions *list, fm_partitions *leaderless,
                           fm_error *error);
/* As a member's `committed`, from outside the group. */
bool fm_cluster_committed(fm_cluster *cluster, fm_partitions *list, fm_error *error);
