#include "tests/contract/world.h"

#include "core/pipeline/pipeline.h"
#include "tests/simulator/kafka/ports.h"
#include "worker/kafka/kafka.h"
#include "worker/system/random.h"

#include <inttypes.h>
#include <stdio.h>

static sim_cluster *cluster;
static fm_pipeline *pipeline;

static fm_ports *open_simulator(int max_poll_ms) {
    sim_cluster_settings settings = sim_usual_settings();
    settings.max_poll_interval = max_poll_ms * MS;
    sim_begin(1);
    cluster = sim_cluster_new(settings);
    return &sim_connect(cluster, "test")->ports;
}

static fm_ports *open_broker(const char *brokers, const char *name, int max_poll_ms) {
    fm_buffer yaml = {0}, report = {0};
    /* The long linger lets offsets reach the broker before a message that it will refuse. */
    fm_buffer_printf(
        &yaml,
        "name: %s\n"
        "input: {topics: [%s.topic]}\n"
        "output: {topic: %s.unused}\n"
        "kafka:\n"
        "  brokers: \"%s\"\n"
        "  consumer: {session.timeout.ms: %d, max.poll.interval.ms: %d, heartbeat.interval.ms: 100,\n"
        "             fetch.wait.max.ms: 20}\n"
        "  producer: {transaction.timeout.ms: 30000, linger.ms: 5000}\n"
        "stages: []\n",
        name, name, name, brokers, FM_MIN(max_poll_ms, 10000), max_poll_ms);
    pipeline = fm_pipeline_load(fm_buffer_text(&yaml), "contract.yaml", FM_USE_KAFKA, &(fm_host){0}, &report);
    fm_error error = {0};
    fm_ports *ports = pipeline ? fm_kafka_open(pipeline, &error) : NULL;
    if (!ports) {
        fprintf(stderr, "%.*s%s\n", FM_STR_ARG(fm_buffer_text(&report)), error.message);
        abort();
    }
    fm_buffer_free(&yaml);
    fm_buffer_free(&report);
    return ports;
}

world world_open(const char *brokers, bool polls_rarely) {
    world opened;
    int max_poll_ms = polls_rarely ? 300000 : WORLD_MAX_POLL_MS;
    snprintf(opened.name, sizeof opened.name, "contract-%016" PRIx64, fm_random());
    opened.ports = brokers ? open_broker(brokers, opened.name, max_poll_ms) : open_simulator(max_poll_ms);
    return opened;
}

void world_close(world *opened) {
    if (cluster) {
        sim_end();
        sim_cluster_destroy(cluster);
    } else {
        fm_kafka_close(opened->ports);
        fm_pipeline_destroy(pipeline);
    }
}
