#include "worker/runtime/backoff.h"

#include "core/base/memory.h"
#include "worker/monitor/log.h"

enum { FIRST_PAUSE_MS = 25, LONGEST_PAUSE_MS = 2000, REMIND_MS = 30000, LONG_MS = 20000, GIST_BYTES = 20 };

int64_t fm_backoff_note(fm_backoff *backoff, const fm_error *cause) {
    int64_t now_ms = fm_clock_uptime_ms(backoff->clock);
    if (!backoff->cause.code) *backoff = (fm_backoff){backoff->clock, .since_ms = now_ms};
    if (strncmp(backoff->cause.message, cause->message, GIST_BYTES) != 0 ||
        now_ms - backoff->logged_at_ms >= REMIND_MS) {
        fm_log(FM_LOG_WARNING, "%s; trying again", cause->message);
        backoff->logged_at_ms = now_ms;
    }
    backoff->cause = *cause;
    backoff->pause_ms = FM_MIN(FM_MAX(2 * backoff->pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    return backoff->pause_ms;
}

void fm_backoff_end(fm_backoff *backoff) {
    if (backoff->cause.code)
        fm_log(FM_LOG_INFO, "going on after %.1f s",
               (double)(fm_clock_uptime_ms(backoff->clock) - backoff->since_ms) / 1000);
    backoff->cause.code = FM_OK;
}

bool fm_backoff_is_long(const fm_backoff *backoff) {
    return backoff->cause.code && fm_clock_uptime_ms(backoff->clock) - backoff->since_ms >= LONG_MS;
}

bool fm_backoff_wait(fm_backoff *backoff, const fm_error *cause) {
    enum { PATIENCE_MS = 3000 };
    if (cause->code != FM_E_UNAVAILABLE ||
        (backoff->cause.code && fm_clock_uptime_ms(backoff->clock) - backoff->since_ms >= PATIENCE_MS))
        return false;
    backoff->clock->sleep_ms(backoff->clock, fm_backoff_note(backoff, cause));
    return true;
}
