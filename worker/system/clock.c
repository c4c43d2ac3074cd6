#include "worker/system/clock.h"

#include <time.h>

static int64_t microseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t fm_now_ms(void) {
    return microseconds(CLOCK_REALTIME) / 1000;
}

int64_t fm_uptime_us(void) {
    return microseconds(CLOCK_MONOTONIC);
}

int64_t fm_uptime_ms(void) {
    return fm_uptime_us() / 1000;
}

void fm_sleep_ms(int64_t duration_ms) {
    nanosleep(&(struct timespec){duration_ms / 1000, duration_ms % 1000 * 1000000}, NULL);
}
