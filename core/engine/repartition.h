/* The two kinds of value in the repartition topic: a record on its way to the task that has its key, and
 * the watermarks that say how far each input partition has come. schemas/ describes both. */
#pragma once

#include "core/state/stored.h"

typedef struct {
    fm_str rule_digest; /* Of the stateful stage that it is bound for. */
    int64_t time_ms;    /* The stream time of the task that sent it. */
    const fm_message *message;
    fm_value record;
} fm_repartition_record;

/* The stream time of one input partition's task. */
typedef struct {
    fm_str topic;
    int32_t partition;
    int64_t time_ms;
} fm_watermark;

typedef struct {
    bool has_record; /* Otherwise it has watermarks. */
    fm_repartition_record record;
    const fm_watermark *watermarks;
    size_t watermark_count;
} fm_repartition_value;

void fm_repartition_write_record(fm_workspace *workspace, const fm_repartition_record *record,
                                 fm_buffer *out);
fm_str fm_repartition_write_watermarks(fm_arena *arena, const fm_watermark *watermarks, size_t count);

/* What is read lives in the workspace's arena. Fails as fm_stored_read does. */
bool fm_repartition_read(fm_workspace *workspace, fm_str value, fm_repartition_value *read, fm_error *error);
/* Only a record's rule digest. False for watermarks. */
bool fm_repartition_rule(fm_arena *arena, fm_str value, fm_str *digest);
