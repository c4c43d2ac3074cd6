#include "worker/runtime/pacing.h"

#include "core/base/memory.h"

/* After a quiet spell a commit waits only for what arrived together. */
enum { GATHER_MS = 5 };
/* A smaller step that times out has met an outage, and is not at fault. */
enum { HEAVY_BYTES = 1 << 20, HEAVY_THROTTLED_BYTES = 64 << 10 };

fm_pacing fm_pacing_new(int64_t commit_interval_ms) {
    return (fm_pacing){.interval_ms = commit_interval_ms, .max_records = INT64_MAX, .max_bytes = INT64_MAX};
}

/* A worker that keeps up counts the interval from the last commit's start, which lowers latency. On a backlog
 * it works at least twice as long as that commit took, so that slow brokers leave it time to catch up. */
void fm_pacing_touch(fm_pacing *pacing, int64_t now_ms) {
    if (pacing->open.commit_at_ms) return;
    int64_t took_ms = pacing->commit_took_ms,
            interval_ms = FM_MIN(pacing->interval_ms, pacing->timeout_ms / 2);
    int64_t shortest_ms = interval_ms - FM_MIN(took_ms, interval_ms / 2);
    int64_t longest_ms = FM_MAX(interval_ms, FM_MIN(2 * took_ms, pacing->timeout_ms / 8));
    int64_t gathered_ms = now_ms + FM_MIN(interval_ms, GATHER_MS);
    pacing->open.began_ms = now_ms;
    pacing->open.soonest_ms = FM_MAX(pacing->committed_at_ms + shortest_ms, gathered_ms);
    pacing->open.commit_at_ms = FM_MAX(pacing->committed_at_ms + longest_ms, gathered_ms);
}

static bool is_heavy(const fm_heavy_step *heavy, int64_t offset) {
    return heavy->is_known && heavy->offset == offset;
}

void fm_pacing_add(fm_pacing *pacing, fm_step_cost cost, int64_t bytes, int64_t now_ms) {
    fm_open_transaction *open = &pacing->open;
    if (!cost.records) return;
    fm_pacing_touch(pacing, now_ms);
    /* The brokers' time runs from the first write. */
    if (bytes == cost.bytes) open->began_ms = now_ms - cost.took_ms;
    if (cost.took_ms > open->slowest.took_ms) open->slowest = cost;
    if (cost.bytes > open->largest.bytes) open->largest = cost;
    open->records += cost.records;
    bool was_heavy = is_heavy(cost.heavy, cost.offset);
    if (was_heavy) open->heavy = cost.heavy;
    if (was_heavy || open->records >= pacing->max_records || bytes >= pacing->max_bytes)
        open->commit_at_ms = now_ms;
}

int64_t fm_pacing_room(const fm_pacing *pacing, const fm_heavy_step *heavy) {
    return is_heavy(heavy, FM_CLOSING) ? 1 : FM_MAX(pacing->max_records - pacing->open.records, 1);
}

static void shrink(fm_pacing *pacing, int64_t bytes, int64_t divisor) {
    pacing->max_records = pacing->open.records / divisor + 1;
    pacing->max_bytes = bytes / divisor + 1;
}

static int64_t doubled(int64_t limit) {
    return limit > INT32_MAX ? INT64_MAX : 2 * limit;
}

static void learn_from_success(fm_pacing *pacing, fm_commit_result commit) {
    pacing->committed_at_ms = commit.ended_ms;
    pacing->commit_took_ms = commit.took_ms;
    if (!pacing->open.records) return;
    if (pacing->open.heavy) pacing->open.heavy->is_known = false;
    if (commit.was_throttled && commit.took_ms > pacing->timeout_ms / 3) {
        shrink(pacing, commit.bytes, 2);
    } else if (!commit.was_throttled || commit.took_ms < pacing->timeout_ms / 8) {
        pacing->max_records = doubled(pacing->max_records);
        pacing->max_bytes = doubled(pacing->max_bytes);
    }
}

const fm_step_cost *fm_pacing_learn(fm_pacing *pacing, fm_commit_result commit) {
    const fm_open_transaction *ended = &pacing->open;
    bool was_slow = ended->slowest.took_ms > pacing->timeout_ms / 4;
    if (commit.succeeded) learn_from_success(pacing, commit);
    if (commit.succeeded || !ended->records || (!was_slow && commit.took_ms <= pacing->timeout_ms / 4))
        return NULL;
    shrink(pacing, commit.bytes, 4);
    bool was_large = ended->largest.bytes >= (commit.was_throttled ? HEAVY_THROTTLED_BYTES : HEAVY_BYTES) &&
                     ended->largest.bytes >= commit.bytes - commit.bytes / 8;
    return was_large ? &ended->largest : was_slow ? &ended->slowest : NULL;
}

void fm_pacing_count_timeout(const fm_step_cost *step) {
    int timeouts = is_heavy(step->heavy, step->offset) ? step->heavy->timeouts : 0;
    /* Groups that closed together are tried one by one first. */
    *step->heavy = (fm_heavy_step){true, step->offset, timeouts + (step->records == 1)};
}
