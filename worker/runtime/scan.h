/* Reads ranges of offsets to their ends, for work that has nothing else to attend to. */
#pragma once

#include "worker/runtime/reader.h"

typedef enum { FM_SCAN_NEXT, FM_SCAN_NEXT_PARTITION, FM_SCAN_FAILED } fm_scan_step;
typedef fm_scan_step fm_scan_visitor(void *context, const fm_message *message, fm_error *error);

/* Two lists of the same partitions. */
typedef struct {
    fm_partitions starts, ends;
} fm_ranges;

/* All that is committed in a topic now. Free the ranges even after a failure. */
bool fm_ranges_of_topic(fm_reader *reader, const char *topic, fm_ranges *ranges, fm_error *error);
/* The same, less what the group has committed, or would skip by `start_from`. */
bool fm_ranges_unread(fm_reader *reader, const char *topic, fm_start_from start_from, fm_ranges *ranges,
                      fm_error *error);
void fm_ranges_free(fm_ranges *ranges);

/* The reader has no cursor open. Fails with FM_E_UNAVAILABLE if nothing comes for a long time. */
bool fm_scan(fm_reader *reader, fm_ranges ranges, fm_scan_visitor *visit, void *context, fm_error *error);
/* Always false: says why nothing has come from the topic. */
bool fm_scan_fail_silent(fm_cluster *cluster, const char *topic, fm_error *error);
