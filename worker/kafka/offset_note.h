/* What a merge across messages stores beside each committed offset. */
#pragma once

#include "core/base/error.h"
#include "core/record/message.h"

#include <librdkafka/rdkafka.h>

enum { FM_GROUPS_UNKNOWN = -1 };

typedef struct {
    int64_t clock_ms;    /* Or FM_NO_TIME. */
    int64_t open_groups; /* Or FM_GROUPS_UNKNOWN, as after a reset of the offsets. */
} fm_offset_note;

void fm_offset_note_write(rd_kafka_topic_partition_t *offset, fm_offset_note note);
/* Fails with FM_E_FATAL if a later release wrote it. */
bool fm_offset_note_check(const rd_kafka_topic_partition_t *offset, fm_error *error);
fm_offset_note fm_offset_note_read(const rd_kafka_topic_partition_t *offset);
