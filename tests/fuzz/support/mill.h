/* An engine that checks all that comes out of it. */
#pragma once

#include "core/engine/engine.h"
#include "core/engine/task.h"
#include "tests/fuzz/support/checks.h"

#define MILL_REPARTITION FM_STR("test.repartition")

typedef struct {
    fm_str key, value;
} mill_record;

typedef FM_VECTOR(mill_record) mill_log;

typedef struct {
    fm_arena *arena; /* Owns the mill. */
    const fm_pipeline *pipeline;
    fm_engine *engine;
    fm_tasks *tasks; /* In its place, after mill_restore. */
    fm_buffer lines; /* The value of each result and letter. */
    mill_log state, repartitioned;
} mill;

/* NULL after a mistake. Its limits are FUZZ_LIMITS at most, and the arena owns it. */
const fm_pipeline *mill_load(fm_arena *arena, fm_str yaml, unsigned use);
mill *mill_new(fm_arena *arena, const fm_pipeline *pipeline);
/* Opens the task that has the store. NULL if `state` cannot be restored. */
fm_task *mill_restore(mill *self, mill_log state);
/* Whether the outcome is FM_DONE. */
bool mill_done(const mill *self, fm_outcome outcome);
/* Checkpoints the task and closes its groups. Another engine must get the same from the stored state. */
void mill_check_state(mill *self, fm_task *task);
