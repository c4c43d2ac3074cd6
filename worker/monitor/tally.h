/* What one transaction has done. It reaches the metrics and the log only if it commits. */
#pragma once

#include "core/engine/letter.h"
#include "worker/monitor/metrics.h"

/* Start from {0}. */
typedef struct {
    int64_t messages_in, bytes_in, records_out, bytes_out;
    FM_VECTOR(struct fm_tally_count) counts;
} fm_tally;

/* The letter's stage, and the other functions' texts, must be terminated and outlast the tally. */
void fm_tally_letter(fm_tally *tally, const fm_letter *letter);
void fm_tally_discard(fm_tally *tally, const char *stage, const char *reason);
void fm_tally_closed(fm_tally *tally, const char *stage, const char *closed_by, int64_t members);

/* Both leave it empty. */
void fm_tally_publish(fm_tally *tally);
void fm_tally_drop(fm_tally *tally);
void fm_tally_free(fm_tally *tally);
