/* Keeps old input from giving results that their topic deletes as they arrive. */
#pragma once

#include "core/record/message.h"
#include "worker/runtime/cluster.h"

/* The age of the oldest message at which an input partition would be read on; 0 if there is none. */
bool fm_retention_input_age(fm_cluster *cluster, int64_t *age_ms, fm_error *error);
/* The same for the oldest message that a dead letter holds. */
bool fm_retention_letters_age(fm_cluster *cluster, int64_t *age_ms, fm_error *error);

/* What has been looked up. Start from {0}. */
typedef struct {
    FM_VECTOR(struct fm_recent_start) known;
    fm_arena arena;
} fm_retention_guard;

/* Fails with FM_E_FATAL if the result, and all that came before it in its input partition, is older than the
 * topic's retention. A single old result among recent ones is safe: a broker deletes whole segments. The
 * input cannot tell that of a computed timestamp, so such a result fails alone, with FM_E_REJECTED. */
bool fm_retention_admit(fm_retention_guard *guard, fm_cluster *cluster, const fm_topic *topic,
                        const fm_message *result, int64_t now_ms, fm_error *error);
void fm_retention_guard_free(fm_retention_guard *guard);
