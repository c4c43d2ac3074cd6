/* What the loader can tell about a chain of stages before any record arrives. */
#pragma once

#include "core/stage/stage.h"

/* A stage whose options were parsed and prepared without a mistake. */
typedef struct {
    const fm_stage_type *type;
    const void *config;
} fm_configured_stage;

/* Whether the stage is an `order` whose results all have the same fields. If so, gives their names in
 * order, or none if the results are lists. The caller rules out `when` and `on_error: pass`. */
bool fm_stage_fixes_columns(fm_configured_stage stage, fm_texts *names);

/* The list that `stages[0]` repeats in each of its results, if it is such a pivot and none of the
 * `count - 1` stages after it removes the list. Otherwise NULL. */
const fm_path *fm_stage_repeated_list(const fm_configured_stage *stages, size_t count);
