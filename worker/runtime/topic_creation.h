/* Creates a topic with settings that keep what flatmill writes there. */
#pragma once

#include "worker/runtime/cluster.h"
#include "worker/runtime/topic_list.h"

/* `place` is an fm_topic_place. `largest` gives the partitions and the size of a message. */
bool fm_topic_create(fm_cluster *cluster, fm_topics_use use, const char *name, size_t place,
                     const fm_topic *largest, fm_error *error);
