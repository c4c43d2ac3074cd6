#include "tests/simulator/simulation.h"

#include "tests/simulator/checker.h"
#include "tests/simulator/faults.h"
#include "tests/simulator/traffic.h"

#include <limits.h>

#define PATIENCE (120 * SECONDS)
#define CHECK_INTERVAL (500 * MS)

typedef struct {
    const sim_workload *workload;
    sim_deployment deployment;
    sim_traffic traffic;
    sim_faults faults;
    fm_error failure;
} simulation;

/* The timeouts are shorter than usual, since idle time costs as much to simulate as work. */
static sim_cluster_settings draw_settings(void) {
    sim_cluster_settings settings = sim_usual_settings();
    settings.session_timeout = sim_between(1500, 3000) * MS;
    settings.transaction_timeout = sim_between(2000, 5000) * MS;
    settings.sweep_interval = sim_between(100, 2000) * MS;
    settings.max_latency = (sim_one_in(4) ? 40 : 3) * MS;
    settings.max_marker_delay = (sim_one_in(3) ? 400 : 10) * MS;
    /* With a retention, a worker whose clock is a year ahead rightly refuses to write. */
    settings.retention_ms = -1;
    return settings;
}

static void set_up(simulation *run, uint64_t seed) {
    run->workload = &sim_workloads[seed % SIM_WORKLOADS];
    fm_pipeline *pipeline = sim_workload_pipeline(run->workload);
    sim_begin(seed);
    pipeline->commit_interval_ms = sim_one_in(3) ? sim_between(10, 1000) : 100;
    sim_cluster_settings settings = draw_settings();
    sim_deployment_begin(&run->deployment, pipeline, settings, (int32_t)sim_between(1, 4));
    run->traffic = (sim_traffic){.topic = sim_find_topic(run->deployment.cluster, SIM_INPUT),
                                 .workload = run->workload,
                                 .until = sim_between(3 * SECONDS, 12 * SECONDS)};
    run->faults.deployment = &run->deployment;
    run->faults.wanted_workers = (size_t)sim_between(1, 3);
    run->faults.has_instance_ids = sim_one_in(3);
    run->faults.may_expire_groups = run->workload->expires;
    sim_log("seed", "%s; session %d ms, transaction %d ms, commit interval %d ms", run->workload->name,
            (int)(settings.session_timeout / MS), (int)(settings.transaction_timeout / MS),
            (int)pipeline->commit_interval_ms);
}

static void run_with_faults(simulation *run) {
    int64_t longest_gap = sim_between(500 * MS, 3 * SECONDS);
    sim_traffic_start(&run->traffic);
    while (!run->traffic.has_ended) {
        sim_restart_workers(&run->faults);
        sim_inject_fault(&run->faults);
        sim_sleep(sim_between(0, longest_gap));
    }
    sim_wait(NULL, sim_end_faults(&run->faults));
}

static bool has_taken_input(const simulation *run) {
    const sim_topic *input = run->traffic.topic;
    for (int32_t i = 0; i < input->settings.partitions; i++)
        if (input->partitions[i].committed.offset < input->partitions[i].high_watermark) return false;
    return true;
}

static bool has_no_missing_record(simulation *run) {
    return sim_check_ids(run->deployment.cluster, run->traffic.records, INT_MAX, &run->failure);
}

/* Groups that expire must come out while the workers run on. */
static bool await_calm(simulation *run) {
    for (int64_t deadline = sim_now() + PATIENCE; sim_now() < deadline; sim_sleep(CHECK_INTERVAL)) {
        if (has_taken_input(run) && (!run->workload->expires || has_no_missing_record(run))) return true;
        sim_restart_workers(&run->faults);
    }
    return !has_taken_input(run)
               ? fm_fail(&run->failure, FM_OK, "the workers do not get through the input")
               : fm_fail(&run->failure, FM_OK, "after two calm minutes, %s", run->failure.message);
}

static bool await_exit(simulation *run, sim_worker *worker) {
    return sim_await_exit(worker, PATIENCE) ||
           fm_fail(&run->failure, FM_OK, "%s does not exit", worker->host->name);
}

static bool finish(simulation *run) {
    sim_deployment *deployment = &run->deployment;
    if (!await_calm(run)) return false;
    for (size_t i = 0; i < deployment->workers.count; i++)
        deployment->workers.items[i]->host->stop = true;
    for (size_t i = 0; i < deployment->workers.count; i++)
        if (!await_exit(run, deployment->workers.items[i])) return false;
    /* A last worker restores what is stored, closes the open groups, and would repeat what was not committed.
     */
    if (!await_exit(run, sim_start_worker(deployment, (sim_worker_flags){.drains = true}))) return false;
    /* What a dead worker left open holds readers back until it times out. */
    const sim_cluster_settings *settings = &deployment->cluster->settings;
    sim_sleep(settings->transaction_timeout + settings->sweep_interval + settings->max_marker_delay + MS);
    return true;
}

/* No fault here loses data, so none is a cause to stop. */
static bool have_no_errors(simulation *run) {
    for (size_t i = 0; i < run->deployment.workers.count; i++) {
        const sim_worker *worker = run->deployment.workers.items[i];
        if (worker->has_failed)
            return fm_fail(&run->failure, FM_OK, "%s failed: %s", worker->host->name, worker->error.message);
    }
    return true;
}

static sim_result judge(simulation *run) {
    bool has_finished = finish(run);
    if (!have_no_errors(run)) return SIM_WORKER_FAILED;
    if (!has_finished) return SIM_UNFINISHED;
    bool is_right =
        sim_check_ids(run->deployment.cluster, run->traffic.records, 1, &run->failure) &&
        (run->workload->expires ||
         sim_check_against_files(&run->deployment, run->workload->layout != SIM_SCATTERED, &run->failure));
    return is_right ? SIM_PASSED : SIM_WRONG_OUTPUT;
}

sim_report sim_run_seed(uint64_t seed, void (*wrap_ports)(sim_host *host)) {
    simulation run = {0};
    set_up(&run, seed);
    run.deployment.wrap_ports = wrap_ports;
    run_with_faults(&run);
    sim_result result = judge(&run);
    const sim_cluster *cluster = run.deployment.cluster;
    sim_report report = {.result = result,
                         .workload = run.workload->name,
                         .failure = run.failure,
                         .duration = sim_now(),
                         .records = run.traffic.records,
                         .commits = cluster->commits,
                         .timeouts = cluster->timeouts,
                         .expired_sessions = cluster->expired_sessions,
                         .fenced_commits = cluster->fenced_commits};
    sim_deployment_end(&run.deployment);
    return report;
}
