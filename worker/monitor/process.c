#include "worker/monitor/process.h"

#include "worker/monitor/metrics.h"
#include "worker/system/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

void fm_process_publish_start(void) {
    fm_metric_set(FM_SERIES(START_TIME, NULL), (double)fm_now_ms() / 1000);
}

/* The second number in statm. */
static long resident_pages(void) {
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    const char *space = file && fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    if (file) fclose(file);
    return space ? strtol(space, NULL, 10) : 0;
}

void fm_process_publish_usage(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    fm_metric_set(FM_SERIES(CPU, NULL), (double)used.tv_sec + (double)used.tv_nsec / 1e9);
    fm_metric_set(FM_SERIES(MEMORY, NULL), (double)resident_pages() * (double)sysconf(_SC_PAGESIZE));
}
