/* What to do where offsets, state or unread records are gone: stop, unless the user has accepted the loss. */
#pragma once

#include "worker/runtime/assignment.h"
#include "worker/runtime/topic_list.h"

/* The partitions on which a worker has made a sound start. Its threads share it. */
typedef struct fm_loss_guard fm_loss_guard;

fm_loss_guard *fm_loss_guard_new(fm_cluster *cluster, bool accepts_loss);
void fm_loss_guard_destroy(fm_loss_guard *guard);

/* Only before the partition's first sound start: the flag is for what the user was told of. */
bool fm_loss_is_accepted(fm_loss_guard *guard, const fm_assigned *partition);
/* For a loss that `error` describes. It is an outage at first, since a former leader can give stale answers,
 * and then FM_E_FATAL; or true, if it is accepted. The caller sets `*first_seen_ms` to 0 once all is well.
 */
bool fm_loss_confirm(fm_loss_guard *guard, fm_assigned *partition, int64_t *first_seen_ms, fm_error *error);
/* Writes the commit records that are due. Call it outside a transaction. False if it should be repeated
 * later. */
bool fm_loss_record_offsets(fm_loss_guard *guard, fm_assigned_list partitions, const fm_topics *written);
