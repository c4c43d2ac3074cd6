/* When to commit, and how to keep transactions small enough to commit in time. One rule holds for messages,
 * repartition records and the closing of groups: a transaction that times out is followed by smaller ones,
 * which grow again as they commit, and a step that outlasts its transaction by itself, again and again, is
 * given up. Times are uptimes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In place of a message's offset: the closing of groups that are due. */
enum { FM_CLOSING = -1 };

/* A partition's step that has outlasted transactions. Start from {0}. */
typedef struct {
    bool is_known;
    int64_t offset;
    int timeouts;
} fm_heavy_step;

/* What one call of the engine took. */
typedef struct {
    fm_heavy_step *heavy; /* Of its partition. */
    int64_t offset;
    int64_t records, bytes, took_ms;
} fm_step_cost;

/* The open transaction. */
typedef struct {
    int64_t began_ms;
    int64_t commit_at_ms; /* 0 while there is nothing to commit. */
    int64_t soonest_ms;   /* When to commit if the input runs dry. */
    int64_t records;      /* Messages taken and groups closed. */
    fm_step_cost slowest, largest;
    fm_heavy_step *heavy; /* If it holds such a step. */
} fm_open_transaction;

typedef struct {
    int64_t interval_ms, timeout_ms;
    int64_t committed_at_ms, commit_took_ms;
    int64_t max_records, max_bytes;
    fm_open_transaction open;
} fm_pacing;

fm_pacing fm_pacing_new(int64_t commit_interval_ms);
/* Call after anything that may need a commit. */
void fm_pacing_touch(fm_pacing *pacing, int64_t now_ms);
/* `bytes` are the whole transaction's so far. It may make the commit due. */
void fm_pacing_add(fm_pacing *pacing, fm_step_cost cost, int64_t bytes, int64_t now_ms);
/* How many groups the next step may close. */
int64_t fm_pacing_room(const fm_pacing *pacing, const fm_heavy_step *heavy);

enum { FM_MAX_TIMEOUTS = 3 };

static inline bool fm_heavy_step_has_no_retries_left(const fm_heavy_step *heavy, int64_t offset) {
    return heavy->timeouts >= FM_MAX_TIMEOUTS && heavy->is_known && heavy->offset == offset;
}

typedef struct {
    bool succeeded, was_throttled;
    int64_t bytes, took_ms, ended_ms;
} fm_commit_result;

/* Sizes the next transactions. Returns the step that made this one time out, if one did; else NULL. */
const fm_step_cost *fm_pacing_learn(fm_pacing *pacing, fm_commit_result commit);
/* Counts that against the step. */
void fm_pacing_count_timeout(const fm_step_cost *step);
