/* An engine over JSON whose effects become lines of text, for tests to compare. */
#pragma once

#include "core/engine/engine.h"
#include "core/engine/task.h"
#include "tests/unit/support/test.h"

#define HARNESS_REPARTITION "test.repartition"

/* For tasks: what was written to an internal topic. */
typedef struct {
    int32_t partition;
    fm_str key, value;
} harness_record;

typedef FM_VECTOR(harness_record) harness_log;

typedef struct {
    fm_pipeline *pipeline;
    fm_engine *engine;
    fm_tasks *tasks; /* Only after harness_new_tasks. */
    fm_arena arena;
    /* A result is its JSON and a letter is "CODE at STAGE: payload". Either ends in " (closed_by)" if it
     * came from a merge. */
    fm_buffer lines;
    FM_VECTOR(fm_letter) letters;
    harness_log state, repartitioned;
    int outages; /* So many results to come meet an unavailable encoder. */
} harness;

/* `yaml` is a pipeline file. Fails the test if it has a mistake. */
harness *harness_new(const char *yaml);
/* The same with tasks. A size or count that `settings` leaves at zero is ample. */
harness *harness_new_tasks(const char *yaml, fm_tasks_settings settings);
void harness_destroy(harness *self);

/* Opens a task and restores it from `state`, which may be NULL. */
fm_task *harness_open(harness *self, const char *topic, int32_t partition, int64_t stream_time_ms,
                      const harness_log *state);
/* At offset 0 of partition 0 of the topic "in". */
fm_message harness_message(const char *value, int64_t timestamp_ms);
/* Feeds one message, to the engine. */
void harness_feed(harness *self, const char *value);
/* Checks the lines so far, and forgets them. */
void harness_expect(harness *self, const char *lines);
