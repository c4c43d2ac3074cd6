#include "worker/monitor/backoff.h"

#include "core/base/memory.h"
#include "worker/monitor/log.h"
#include "worker/system/clock.h"

enum { FIRST_PAUSE_MS = 25, LONGEST_PAUSE_MS = 2000, REMIND_MS = 30000, LONG_MS = 20000, GIST_BYTES = 20 };

int64_t fm_backoff_note(fm_backoff *outage, const fm_error *cause) {
    int64_t now_ms = fm_uptime_ms();
    if (!outage->cause.code) *outage = (fm_backoff){.since_ms = now_ms};
    if (strncmp(outage->cause.message, cause->message, GIST_BYTES) != 0 ||
        now_ms - outage->logged_at_ms >= REMIND_MS) {
        fm_log(FM_LOG_WARNING, "%s; trying again", cause->message);
        outage->logged_at_ms = now_ms;
    }
    outage->cause = *cause;
    outage->pause_ms = FM_MIN(FM_MAX(2 * outage->pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    return outage->pause_ms;
}

void fm_backoff_end(fm_backoff *outage) {
    if (outage->cause.code)
        fm_log(FM_LOG_INFO, "going on after %.1f s", (double)(fm_uptime_ms() - outage->since_ms) / 1000);
    outage->cause.code = FM_OK;
}

bool fm_backoff_is_long(const fm_backoff *outage) {
    return outage->cause.code && fm_uptime_ms() - outage->since_ms >= LONG_MS;
}

bool fm_backoff_wait(fm_backoff *outage, const fm_error *cause) {
    enum { PATIENCE_MS = 3000 };
    if (cause->code != FM_E_UNAVAILABLE ||
        (outage->cause.code && fm_uptime_ms() - outage->since_ms >= PATIENCE_MS))
        return false;
    fm_sleep_ms(fm_backoff_note(outage, cause));
    return true;
}
