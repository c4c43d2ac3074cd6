/* Kafka forgets a group's offsets, and then shows it as a new group. So the state topic keeps a record for
 * each partition that has ever had one. */
#pragma once

#include "worker/runtime/topics.h"

/* For partitions whose offsets are committed. Fails with FM_E_FATAL if this user or pipeline may not. */
bool fm_commit_records_write(fm_cluster *cluster, const fm_topics *written, const fm_partitions *partitions,
                             fm_error *error);
/* Adds to `lost` the partitions that have no offset in `committed`, and once had one. */
bool fm_commit_records_find_lost(fm_cluster *cluster, const fm_partitions *committed, fm_partitions *lost,
                                 fm_error *error);
void fm_commit_records_describe_loss(const fm_cluster *cluster, const fm_topic_partition *lost,
                                     fm_error *error);
