/* How the pipeline's group stands, seen from outside: it joins nothing and waits for no transaction. */
#pragma once

#include "worker/kafka/cluster.h"

/* Each text is terminated. */
typedef struct {
    fm_str id, client_id, host;
    fm_str instance_id; /* May be absent. */
    int partitions;
} fm_member_standing;

typedef struct {
    fm_str topic;
    int32_t partition;
    int64_t committed; /* Negative if there is none. */
    int64_t end, lag;
    int64_t open_groups;              /* Negative if it keeps none, or has not said. */
    const fm_member_standing *member; /* Or NULL. */
} fm_partition_standing;

/* Start from {0}, and free the arena. */
typedef struct {
    const char *state; /* As Kafka names it, such as "Stable". */
    fm_member_standing *members;
    size_t member_count;
    FM_VECTOR(fm_partition_standing) partitions; /* Of the inputs, then of the repartition topic. */
    fm_arena arena;
} fm_standing;

/* May be repeated. */
bool fm_standing_read(fm_cluster *cluster, fm_standing *standing, fm_error *error);
