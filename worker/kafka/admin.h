/* Creates topics, reads their settings and trims them. */
#pragma once

#include "worker/kafka/cluster.h"

typedef struct {
    const char *name;
    int32_t partitions;
    int64_t max_bytes; /* Of a batch. */
    bool compacts, deletes;
    int64_t retention_ms, retention_bytes; /* Negative for no limit. */
    /* How far a message's timestamp may lie before and after the broker's time. */
    int64_t timestamp_before_ms, timestamp_after_ms;
    bool is_stamped_by_broker;
    bool is_described; /* Else the settings above are Kafka's defaults, as a guess. */
} fm_topic;

/* Fails for a version such as "2.4-IV1", which lacks KIP-447. */
bool fm_broker_version_check(const char *version, fm_error *error);
/* Fills in the settings of `topic->name`. Succeeds with a guess if this user may not read them. */
bool fm_admin_describe(fm_cluster *cluster, fm_topic *topic, fm_error *error);
/* What a topic gets that is created without settings. */
typedef struct {
    int64_t replicas, min_insync_replicas;
    int64_t retention_ms; /* Negative for no limit. */
} fm_topic_defaults;

/* If this user may not read the brokers' settings, it gives Kafka's own and the replicas of `model`. */
bool fm_admin_defaults(fm_cluster *cluster, const char *model, fm_topic_defaults *defaults, fm_error *error);

typedef struct {
    const char *name;
    int32_t partitions;
    int replicas; /* -1 for the brokers' default. */
    FM_VECTOR(fm_property) settings;
} fm_new_topic;

/* The reply about the pipeline's group, for the caller to destroy. */
rd_kafka_event_t *fm_admin_describe_group(fm_cluster *cluster);
/* Both succeed if another worker was first. */
bool fm_admin_create(fm_cluster *cluster, const fm_new_topic *topic, fm_error *error);
bool fm_admin_grow(fm_cluster *cluster, const char *topic, int32_t partitions, fm_error *error);
/* Deletes what lies before each offset. */
bool fm_admin_trim(fm_cluster *cluster, const rd_kafka_topic_partition_list_t *offsets, fm_error *error);
