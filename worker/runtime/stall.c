#include "worker/runtime/stall.h"

#include "core/base/memory.h"

/* Producers back off for up to 10 s, Java's waits 30 s for an answer, and librdkafka's gives up after 300 s.
 */
enum { LONG_WAIT_MS = 1000, MIN_RETRY_MS = 3000, MAX_RETRY_MS = 30000, GIVE_UP_MS = 300000 };

void fm_stall_note(fm_stall *stall, int64_t since_ms) {
    int64_t now_ms = fm_clock_uptime_ms(stall->clock);
    if (since_ms >= stall->settled_ms) stall->began_ms = since_ms;
    stall->settled_ms = now_ms + FM_MIN(FM_MAX(2 * (now_ms - stall->began_ms), MIN_RETRY_MS), MAX_RETRY_MS);
}

void fm_stall_note_wait(fm_stall *stall, int64_t since_ms) {
    if (fm_clock_uptime_ms(stall->clock) - since_ms > LONG_WAIT_MS) fm_stall_note(stall, since_ms);
}

int64_t fm_stall_delay_ms(const fm_stall *stall) {
    int64_t now_ms = fm_clock_uptime_ms(stall->clock);
    return now_ms < stall->settled_ms ? FM_MIN(now_ms - stall->began_ms, GIVE_UP_MS) : 0;
}
