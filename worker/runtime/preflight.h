/* Keeps a changed pipeline from stranding what an earlier one left in the internal topics. */
#pragma once

#include "worker/runtime/cluster.h"

typedef struct {
    bool accepts_loss;  /* Deletes the groups of topics that are no longer read. */
    bool closes_groups; /* Goes on with the former count, if the repartition topic has grown. */
} fm_preflight_policy;

/* Fails with FM_E_FATAL if there are open groups or unread repartition records that this pipeline would not
 * finish. */
bool fm_preflight_settle(fm_cluster *cluster, fm_preflight_policy policy, fm_error *error);

/* The same, and it changes nothing in Kafka. */
static inline bool fm_preflight_check(fm_cluster *cluster, fm_error *error) {
    return fm_preflight_settle(cluster, (fm_preflight_policy){0}, error);
}
