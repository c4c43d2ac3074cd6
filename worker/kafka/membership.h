/* A place in the consumer group. It learns which partitions are ours and leaves reading them to reader.h. */
#pragma once

#include "core/state/stored.h"
#include "worker/kafka/cluster.h"

typedef struct {
    void *context;
    void (*assigned)(void *context, const rd_kafka_topic_partition_list_t *partitions);
    /* If they are lost, another member may have them already. Otherwise this is the time to commit. */
    void (*revoked)(void *context, const rd_kafka_topic_partition_list_t *partitions, bool are_lost);
} fm_membership_listener;

typedef struct {
    fm_client_context context;
    rd_kafka_t *client;
    fm_membership_listener listener;
    bool has_joined;
} fm_membership;

/* Until it joins, its client serves to read the group's offsets. `instance_id` may be NULL. */
fm_membership *fm_membership_new(fm_cluster *cluster, const char *instance_id, fm_error *error);
/* Leaves the group, unless it has an instance id. The listener is told nothing more. */
void fm_membership_destroy(fm_membership *membership);

/* Of the topics that a member reads and their partition counts. An instance id must hold it: a broker gives a
 * member that returns its former partitions, whatever it now asks for and whatever was added meanwhile. */
bool fm_membership_digest(fm_cluster *cluster, char digest[FM_RULE_DIGEST_BYTES], fm_error *error);
bool fm_membership_join(fm_membership *membership, fm_membership_listener listener, fm_error *error);
/* Calls the listener. Fails only for good. */
bool fm_membership_poll(fm_membership *membership, int timeout_ms, fm_error *error);
/* What lets the broker refuse a transaction from a former member. NULL if we know that we are one. */
rd_kafka_consumer_group_metadata_t *fm_membership_proof(fm_membership *membership);
