/* One seed: a pipeline, traffic and faults, then calm until the work is done, then the checks. */
#pragma once

#include "tests/simulator/kafka/host.h"

typedef enum { SIM_PASSED, SIM_WRONG_OUTPUT, SIM_WORKER_FAILED, SIM_UNFINISHED } sim_result;

typedef struct {
    sim_result result;
    const char *workload;
    fm_error failure;
    int64_t duration, records, commits, timeouts, expired_sessions, fenced_commits;
} sim_report;

/* `wrap_ports` may be NULL. */
sim_report sim_run_seed(uint64_t seed, void (*wrap_ports)(sim_host *host));
