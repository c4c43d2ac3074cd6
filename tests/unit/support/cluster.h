/* Workers on a simulated Kafka: partitions, transactions, compaction and a false clock, all from a seed. */
#pragma once

#include "tests/unit/support/harness.h"

/* The pipeline reads the topics `a` and `b`. Input partitions are numbered across both. */
enum { CLUSTER_PARTITIONS_PER_TOPIC = 3, CLUSTER_INPUTS = 2 * CLUSTER_PARTITIONS_PER_TOPIC };

typedef struct {
    int64_t arrival_ms, timestamp_ms;
    fm_str value;
} cluster_message;

/* Each in the order of arrival. */
typedef struct {
    FM_VECTOR(cluster_message) partitions[CLUSTER_INPUTS];
    int64_t end_ms; /* By when every group is due. */
} cluster_traffic;

typedef struct {
    int crashes, aborts, rebalances, compactions, outages;
    size_t restored_groups;
} cluster_faults;

/* Runs until all is consumed and no group is open, and appends the committed lines to `out`. With `faults`,
 * workers lag and fail, and what befell them is added up there. */
void cluster_run(const char *yaml, fm_stream_settings settings, const cluster_traffic *traffic, uint64_t seed,
                 cluster_faults *faults, fm_buffer *out);
