/* The options that every stage takes to say which records are its own: when, required_fields and
 * preconditions. */
#pragma once

#include "core/pipeline/pipeline.h"

/* Tells whether the stage applies to the scope's record. Fails with the scope's error if it does and the
 * record is unfit, or if `when` cannot be worked out. */
bool fm_guards_test(const fm_stage *stage, const fm_scope *scope, bool *applies);

static inline bool fm_stage_has_guards(const fm_stage *stage) {
    return stage->when || stage->required_fields.count || stage->preconditions.count;
}
