#include "worker/monitor/log_throttle.h"

#include "core/base/error.h"
#include "core/base/memory.h"
#include "worker/system/clock.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

enum { QUIET_MS = 10000 };

typedef struct {
    char kind[256];
    fm_error latest;
    fm_log_level level;
    int64_t unlogged, logged_at_ms;
} throttle;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FM_VECTOR(throttle) throttles;

void fm_log_throttled(fm_log_level level, const char *kind, int64_t count, const char *text) {
    pthread_mutex_lock(&lock);
    size_t i = 0;
    while (i < throttles.count &&
           strncmp(throttles.items[i].kind, kind, sizeof throttles.items->kind - 1) != 0)
        i++;
    if (i == throttles.count) {
        FM_PUSH(throttles, (throttle){.level = level, .unlogged = -1, .logged_at_ms = fm_uptime_ms()});
        snprintf(throttles.items[i].kind, sizeof throttles.items->kind, "%s", kind);
        fm_log(level, "%s", text);
    }
    throttles.items[i].unlogged += count;
    fm_error_set(&throttles.items[i].latest, FM_OK, "%s", text);
    pthread_mutex_unlock(&lock);
}

void fm_log_throttle_flush(bool is_end) {
    pthread_mutex_lock(&lock);
    int64_t now_ms = fm_uptime_ms();
    for (size_t i = throttles.count; i-- > 0;) {
        throttle *one = &throttles.items[i];
        if (!is_end && now_ms - one->logged_at_ms < QUIET_MS) continue;
        if (!one->unlogged) {
            *one = throttles.items[--throttles.count];
            continue;
        }
        fm_log(one->level, "%s: %" PRId64 " more, such as: %s", one->kind, one->unlogged,
               one->latest.message);
        one->unlogged = 0;
        one->logged_at_ms = now_ms;
    }
    pthread_mutex_unlock(&lock);
}
