/* Kafka forgets a group's offsets, and then shows it as a new group. So the state topic keeps a record for
 * each partition that has ever had one. */
#pragma once

#include "worker/kafka/reader.h"
#include "worker/kafka/topics.h"

/* For partitions whose offsets are committed. Fails with FM_E_FATAL if this user or pipeline may not. */
bool fm_commit_records_write(fm_cluster *cluster, const fm_topics *written,
                             const rd_kafka_topic_partition_list_t *partitions, fm_error *error);
/* Adds to `lost` the partitions that have no offset in `committed`, and once had one. */
bool fm_commit_records_find_lost(fm_fetcher *fetcher, const rd_kafka_topic_partition_list_t *committed,
                                 rd_kafka_topic_partition_list_t *lost, fm_error *error);
void fm_commit_records_describe_loss(const fm_pipeline *pipeline, const rd_kafka_topic_partition_t *lost,
                                     fm_error *error);
