#include "worker/kafka/commit_record.h"
#include "worker/kafka/loop/loop.h"
#include "worker/monitor/log_throttle.h"
#include "worker/system/clock.h"

enum { DOUBT_MS = 3000, RECORD_AGAIN_MS = 10000 };

static bool is_recorded(fm_service *service, const fm_partition *partition) {
    pthread_mutex_lock(&service->lock);
    bool is_found =
        rd_kafka_topic_partition_list_find(service->recorded, partition->topic, partition->number);
    pthread_mutex_unlock(&service->lock);
    return is_found;
}

/* The flag is for what the user was told of, and not for what happens later. */
bool fm_loss_is_accepted(const fm_loop *loop, const fm_partition *partition) {
    return loop->service->settings.accepts_loss && !is_recorded(loop->service, partition);
}

bool fm_loss_settle(fm_loop *loop, fm_partition *partition) {
    fm_error *error = &loop->error;
    if (!loop->doubted_since_ms) loop->doubted_since_ms = fm_uptime_ms();
    if (fm_uptime_ms() - loop->doubted_since_ms < DOUBT_MS)
        return fm_fail(error, FM_E_UNAVAILABLE, "%s", error->message);
    if (!fm_loss_is_accepted(loop, partition))
        return fm_fail(error, FM_E_FATAL, "%s. To go on regardless, run once with --accept-loss",
                       error->message);
    fm_log(FM_LOG_WARNING, "--accept-loss: %s", error->message);
    return partition->has_accepted_loss = true;
}

bool fm_loss_check_offsets(fm_loop *loop, const rd_kafka_topic_partition_list_t *committed) {
    rd_kafka_topic_partition_list_t *lost = rd_kafka_topic_partition_list_new(0);
    bool is_sound = fm_commit_records_find_lost(loop->fetcher, committed, lost, &loop->error);
    for (int i = 0; is_sound && i < lost->cnt; i++) {
        fm_partition *partition = fm_assignment_find(loop, &lost->elems[i]);
        fm_commit_records_describe_loss(loop->pipeline, &lost->elems[i], &loop->error);
        is_sound = fm_loss_settle(loop, partition);
    }
    rd_kafka_topic_partition_list_destroy(lost);
    return is_sound;
}

static bool write_records(fm_loop *loop, const rd_kafka_topic_partition_list_t *due) {
    fm_service *service = loop->service;
    fm_error error;
    pthread_mutex_lock(&service->lock);
    bool is_settled = service->writes_no_commit_records || loop->cluster->is_embedded ||
                      fm_commit_records_write(loop->cluster, &loop->outbox->topics, due, &error);
    if (!is_settled && error.code == FM_E_FATAL) {
        fm_log(FM_LOG_WARNING, "this worker will not notice if the group's offsets are lost: %s",
               error.message);
        is_settled = service->writes_no_commit_records = true;
    }
    for (int i = 0; is_settled && i < due->cnt; i++)
        rd_kafka_topic_partition_list_add(service->recorded, due->elems[i].topic, due->elems[i].partition);
    pthread_mutex_unlock(&service->lock);
    if (!is_settled)
        fm_log_throttled(FM_LOG_WARNING, "failures to record the group's offsets", 1, error.message);
    return is_settled;
}

void fm_loss_record_offsets(fm_loop *loop) {
    rd_kafka_topic_partition_list_t *due = NULL;
    if (fm_uptime_ms() < loop->record_at_ms) return;
    for (size_t i = 0; i < loop->partitions.count; i++) {
        fm_partition *partition = loop->partitions.items[i];
        if (partition->is_recorded || partition->state != FM_PARTITION_ACTIVE || partition->committed < 0 ||
            partition->has_accepted_loss || (partition->is_recorded = is_recorded(loop->service, partition)))
            continue;
        if (!due) due = rd_kafka_topic_partition_list_new(0);
        rd_kafka_topic_partition_list_add(due, partition->topic, partition->number);
    }
    if (due && !write_records(loop, due)) loop->record_at_ms = fm_uptime_ms() + RECORD_AGAIN_MS;
    fm_partition_list_destroy(due);
}
