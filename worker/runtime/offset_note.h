/* What a stateful pipeline stores beside each committed offset. */
#pragma once

#include "core/base/error.h"
#include "core/record/message.h"
#include "worker/runtime/partitions.h"

enum { FM_GROUPS_UNKNOWN = -1 };

typedef struct {
    int64_t stream_time_ms; /* Or FM_NO_TIME. */
    int64_t open_groups;    /* Or FM_GROUPS_UNKNOWN, as after a reset of the offsets. */
    int64_t checkpoint;     /* The number of the store's last, or 0. */
} fm_offset_note;

void fm_offset_note_write(fm_topic_partition *offset, fm_offset_note note);
fm_offset_note fm_offset_note_read(const fm_topic_partition *offset);
/* Fails with FM_E_FATAL if a later release wrote it. */
bool fm_offset_note_check(const fm_topic_partition *offset, fm_error *error);
