/* The topics that a pipeline writes, each at a fixed place. */
#pragma once

#include "worker/runtime/ports.h"

/* The output's targets follow, in their order. */
typedef enum {
    FM_TOPIC_LETTERS,
    FM_TOPIC_STATE,
    FM_TOPIC_REPARTITION,
    FM_TOPIC_REPLAYED,
    FM_TOPIC_FIRST_TARGET
} fm_topic_place;

typedef enum { FM_TOPICS_TO_RUN, FM_TOPICS_TO_REPLAY } fm_topics_use;

/* Start from {0}. A topic that is not needed has no name. */
typedef struct {
    fm_topic *items;
    size_t count;
    fm_topics_use use;
} fm_topics;
