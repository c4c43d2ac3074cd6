/* Finds where assigned partitions start: at the group's offsets, or as `input.start_from` says. */
#pragma once

#include "worker/runtime/loss.h"
#include "worker/runtime/scan.h"

/* All of it is borrowed. */
typedef struct {
    fm_cluster *cluster;
    fm_assignment *assignment;
    fm_group_member *member;
    fm_loss_guard *loss_guard;
    int64_t first_seen_ms; /* See fm_loss_confirm. */
} fm_start_finder;

/* Sets `committed`, `note` and `start` of each partition in `list`. It fetches the committed offsets first:
 * that call blocks until the previous owner's transaction has ended. `*is_found` stays false while another
 * worker has yet to choose a topic's start. */
bool fm_start_offsets_find(fm_start_finder *finder, fm_partitions *list, bool *is_found, fm_error *error);
/* Looks up the first offsets and the high watermarks, and lets the reader learn of partitions that were
 * added. */
bool fm_start_offsets_measure(fm_reader *reader, const fm_partitions *list, fm_ranges *ranges,
                              fm_error *error);
