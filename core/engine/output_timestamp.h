/* `output.timestamp`: the time that a result is stamped with. */
#pragma once

#include "core/pipeline/pipeline.h"

/* Kafka's producers take this for the time of sending. */
enum { FM_TIMESTAMP_OF_SENDING = 0 };

/* Replaces `*timestamp_ms`, which starts as the input's. A forwarded tombstone has no record to take a time
 * from, so there null changes nothing. Fails with the scope's error. */
bool fm_output_timestamp(const fm_output_settings *output, const fm_scope *scope, bool has_record,
                         int64_t *timestamp_ms);
