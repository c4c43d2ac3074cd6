#include "worker/runtime/loss.h"

#include "worker/monitor/log_throttle.h"
#include "worker/runtime/commit_record.h"

#include <pthread.h>

/* Time alone is no proof: a stale answer, a freeze and one look at a successor's state would pass for a loss.
 */
enum { DOUBT_MS = 3000, MIN_SIGHTINGS = 4 };

struct fm_loss_guard {
    fm_cluster *cluster;
    bool accepts_loss;
    pthread_mutex_t lock; /* For the two below. */
    fm_partitions recorded;
    bool writes_no_records;
};

fm_loss_guard *fm_loss_guard_new(fm_cluster *cluster, bool accepts_loss) {
    fm_loss_guard *guard = FM_NEW(fm_loss_guard);
    *guard = (fm_loss_guard){cluster, accepts_loss, .writes_no_records = cluster->ports->is_embedded};
    pthread_mutex_init(&guard->lock, NULL);
    return guard;
}

void fm_loss_guard_destroy(fm_loss_guard *guard) {
    pthread_mutex_destroy(&guard->lock);
    fm_partitions_free(&guard->recorded);
    free(guard);
}

static bool is_recorded(fm_loss_guard *guard, const fm_assigned *partition) {
    pthread_mutex_lock(&guard->lock);
    bool is_found = fm_partitions_find(&guard->recorded, partition->topic, partition->number);
    pthread_mutex_unlock(&guard->lock);
    return is_found;
}

bool fm_loss_is_accepted(fm_loss_guard *guard, const fm_assigned *partition) {
    return guard->accepts_loss && !is_recorded(guard, partition);
}

bool fm_loss_confirm(fm_loss_guard *guard, fm_assigned *partition, int64_t *first_seen_ms, fm_error *error) {
    int64_t now_ms = fm_clock_uptime_ms(guard->cluster->clock);
    if (!*first_seen_ms) *first_seen_ms = now_ms;
    bool is_accepted = fm_loss_is_accepted(guard, partition);
    partition->loss_sightings++;
    if (now_ms - *first_seen_ms < DOUBT_MS || (!is_accepted && partition->loss_sightings < MIN_SIGHTINGS))
        return fm_fail(error, FM_E_UNAVAILABLE, "%s", error->message);
    if (!is_accepted)
        return fm_fail(error, FM_E_FATAL, "%s. To go on regardless, run once with --accept-loss",
                       error->message);
    fm_log(FM_LOG_WARNING, "--accept-loss: %s", error->message);
    return partition->has_accepted_loss = true;
}

static bool write_records(fm_loss_guard *guard, const fm_partitions *due, const fm_topics *written) {
    fm_error error;
    pthread_mutex_lock(&guard->lock);
    bool is_settled =
        guard->writes_no_records || fm_commit_records_write(guard->cluster, written, due, &error);
    if (!is_settled && error.code == FM_E_FATAL) {
        fm_log(FM_LOG_WARNING, "this worker will not notice if the group's offsets are lost: %s",
               error.message);
        is_settled = guard->writes_no_records = true;
    }
    for (size_t i = 0; is_settled && i < due->count; i++)
        FM_PUSH(guard->recorded, due->items[i]);
    pthread_mutex_unlock(&guard->lock);
    if (!is_settled)
        fm_log_throttled(FM_LOG_WARNING, "failures to record the group's offsets", 1, error.message);
    return is_settled;
}

bool fm_loss_record_offsets(fm_loss_guard *guard, fm_assigned_list partitions, const fm_topics *written) {
    fm_partitions due = {0};
    for (size_t i = 0; i < partitions.count; i++) {
        fm_assigned *partition = partitions.items[i];
        if (!partition->has_commit_record && partition->state == FM_PARTITION_ACTIVE &&
            partition->committed.offset >= 0 && !partition->has_accepted_loss &&
            !(partition->has_commit_record = is_recorded(guard, partition)))
            fm_partitions_add(&due, partition->topic, partition->number);
    }
    bool is_settled = !due.count || write_records(guard, &due, written);
    fm_partitions_free(&due);
    return is_settled;
}
