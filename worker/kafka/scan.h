/* Reads stretches of partitions to their ends, for work that has nothing else to attend to. */
#pragma once

#include "worker/kafka/reader.h"

typedef enum { FM_SCAN_NEXT, FM_SCAN_NEXT_PARTITION, FM_SCAN_FAILED } fm_scan_step;
typedef fm_scan_step fm_scan_visitor(void *context, const fm_message *message, fm_error *error);

/* Two lists of the same partitions. */
typedef struct {
    rd_kafka_topic_partition_list_t *starts, *ends;
} fm_stretches;

/* All that is committed in a topic now. Free the stretches even after a failure. */
bool fm_stretches_of(fm_fetcher *fetcher, const char *topic, fm_stretches *stretches, fm_error *error);
/* The same, less what the group has committed, or would skip by `start_from`. */
bool fm_stretches_unread(fm_fetcher *fetcher, const char *topic, fm_start_from start_from,
                         fm_stretches *stretches, fm_error *error);
void fm_stretches_free(fm_stretches *stretches);

/* Fails with FM_E_UNAVAILABLE if nothing comes for a long time. */
bool fm_scan(fm_fetcher *fetcher, fm_stretches stretches, fm_scan_visitor *visit, void *context,
             fm_error *error);
