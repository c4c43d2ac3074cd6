#include "worker/monitor/health.h"

#include "core/base/error.h"
#include "core/base/memory.h"
#include "worker/system/clock.h"

#include <inttypes.h>
#include <pthread.h>

typedef struct {
    int64_t reported_at_ms;
    fm_error obstacle;
} report;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static report reports[FM_MAX_THREADS];
static size_t loop_count;

void fm_health_report(size_t loop, const char *obstacle) {
    pthread_mutex_lock(&lock);
    loop_count = FM_MAX(loop_count, loop + 1);
    reports[loop].reported_at_ms = fm_uptime_ms();
    fm_error_set(&reports[loop].obstacle, obstacle ? FM_E_UNAVAILABLE : FM_OK, "%s",
                 obstacle ? obstacle : "");
    pthread_mutex_unlock(&lock);
}

bool fm_health_is_ready(fm_buffer *reasons) {
    size_t length = reasons->length;
    pthread_mutex_lock(&lock);
    if (!loop_count) fm_buffer_printf(reasons, "starting\n");
    for (size_t i = 0; i < loop_count; i++)
        if (reports[i].obstacle.code)
            fm_buffer_printf(reasons, "thread %zu: %s\n", i + 1, reports[i].obstacle.message);
    pthread_mutex_unlock(&lock);
    return reasons->length == length;
}

bool fm_health_is_alive(int64_t silence_ms, fm_buffer *reasons) {
    size_t length = reasons->length;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < loop_count; i++) {
        int64_t silent_ms = fm_uptime_ms() - reports[i].reported_at_ms;
        if (silent_ms > silence_ms)
            fm_buffer_printf(reasons, "thread %zu: stuck for %" PRId64 " s\n", i + 1, silent_ms / 1000);
    }
    pthread_mutex_unlock(&lock);
    return reasons->length == length;
}
