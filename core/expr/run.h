/* What evaluations on one record have in common: the results that they share, and one size limit. */
#pragma once

#include "core/expr/match.h"
#include "core/expr/scope.h"
#include "core/record/map_builder.h"

typedef struct fm_run {
    const fm_scope *scope;
    fm_match root;
    fm_map_builder shared; /* Results of shared terms, which could otherwise take quadratic time. */
    size_t kept;           /* Rises when something in the arena must outlast the condition that made it. */
    size_t computed;       /* Bytes that functions and operators have made, nested ones too. */
    size_t written;        /* Bytes of whole results. A shared one is computed once, but written often. */
    /* Set to share results between values of `.`, whose ancestors must then keep their addresses. */
    bool has_many_matches;
    bool
        may_have_missed; /* Set by a path that found nothing, or is no place and so may have found too few. */
} fm_run;

/* A result that takes no more is like the run's own bookkeeping, which grows only with the record. */
enum { FM_RUN_SMALL_BYTES = 128 };

static inline fm_run fm_run_start(const fm_scope *scope) {
    return (fm_run){.scope = scope, .root = {.value = scope->record}};
}

/* Counting fails with limit_exceeded once the run has made too much. */
bool fm_run_count_written(fm_run *run, const fm_value *result);
/* Counts no more than the bytes `taken` from the arena. */
bool fm_run_count_large(fm_run *run, const fm_value *result, size_t taken);

static inline size_t fm_run_uncounted(const fm_run *run) {
    return fm_arena_used(run->scope->arena) - run->computed;
}

/* `before` is fm_run_uncounted() from before the result was made, so that what it borrows is free. */
static inline bool fm_run_count_computed(fm_run *run, size_t before, const fm_value *result) {
    size_t taken = fm_run_uncounted(run) - before;
    return taken <= FM_RUN_SMALL_BYTES || fm_run_count_large(run, result, taken);
}
