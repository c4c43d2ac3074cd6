#include "worker/kafka/service.h"

#include "worker/kafka/leftovers.h"
#include "worker/kafka/loop/loop.h"
#include "worker/monitor/health.h"
#include "worker/monitor/log_throttle.h"
#include "worker/system/clock.h"

typedef struct {
    fm_service *service;
    size_t index;
    pthread_t thread;
    bool succeeded;
} runner;

static bool note_input_ends(fm_service *service, fm_error *error) {
    fm_texts topics = service->settings.pipeline->input.topics;
    fm_partition_list_destroy(service->input_ends);
    service->input_ends = rd_kafka_topic_partition_list_new(0);
    for (size_t i = 0; i < topics.count; i++)
        if (!fm_cluster_list(service->cluster, topics.items[i].data, service->input_ends, error))
            return false;
    return fm_cluster_watermarks(service->cluster, service->cluster->admin, service->input_ends,
                                 RD_KAFKA_OFFSET_END, error);
}

static bool try_to_prepare(fm_service *service, fm_error *error) {
    fm_topics topics = {0};
    fm_cluster *cluster = service->cluster;
    fm_leftovers_policy policy = {service->settings.accepts_loss, service->settings.close_groups};
    bool is_prepared = fm_leftovers_settle(cluster, policy, error) &&
                       fm_topics_prepare(cluster, FM_TOPICS_TO_RUN, &topics, error) &&
                       (!service->settings.instance_id ||
                        fm_membership_digest(service->cluster, service->input_digest, error)) &&
                       (!service->settings.until_end || note_input_ends(service, error));
    if (is_prepared && !cluster->repartition_partitions)
        cluster->placing_partitions = cluster->repartition_partitions =
            topics.items[FM_TOPIC_REPARTITION].partitions;
    fm_topics_free(&topics);
    return is_prepared;
}

/* Also true if it is told to stop. */
static bool prepare(fm_service *service, fm_error *error) {
    fm_backoff outage = {0};
    while (!*service->settings.stop && !try_to_prepare(service, error)) {
        if (error->code != FM_E_UNAVAILABLE || (service->settings.until_end && fm_backoff_is_long(&outage)))
            return false;
        fm_health_report(0, error->message);
        fm_sleep_ms(fm_backoff_note(&outage, error));
    }
    if (outage.cause.code) fm_stall_note(&service->stall, outage.since_ms);
    if (!*service->settings.stop) fm_backoff_end(&outage);
    return true;
}

static void *run_loop(void *context) {
    runner *self = context;
    self->succeeded = fm_loop_run(self->service, self->index);
    if (!self->succeeded) *self->service->settings.stop = true;
    return NULL;
}

static bool run_loops(fm_service *service) {
    size_t count = service->settings.threads;
    runner *runners = fm_alloc_zeroed(count, sizeof *runners);
    bool succeeded = true;
    for (size_t i = 0; i < count; i++) {
        runners[i] = (runner){.service = service, .index = i};
        fm_health_report(i, "starting");
        int status = pthread_create(&runners[i].thread, NULL, run_loop, &runners[i]);
        assert(status == 0);
    }
    for (size_t i = 0; i < count; i++) {
        pthread_join(runners[i].thread, NULL);
        succeeded = succeeded && runners[i].succeeded;
    }
    free(runners);
    return succeeded;
}

bool fm_service_run(const fm_service_settings *settings) {
    fm_service service = {.settings = *settings,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .recorded = rd_kafka_topic_partition_list_new(0)};
    fm_error error;
    bool succeeded = (service.codecs = fm_codec_source_new(settings->pipeline, &error)) &&
                     (service.cluster = fm_cluster_new(settings->pipeline, &error));
    if (succeeded) {
        service.cluster->is_embedded = settings->is_embedded;
        succeeded = prepare(&service, &error);
    }
    if (!succeeded) fm_log(FM_LOG_ERROR, "%s", error.message);
    if (succeeded && !*settings->stop) succeeded = run_loops(&service);
    fm_partition_list_destroy(service.input_ends);
    fm_partition_list_destroy(service.recorded);
    fm_cluster_destroy(service.cluster);
    if (service.codecs) fm_codec_source_destroy(service.codecs);
    fm_log_throttle_flush(true);
    return succeeded;
}
