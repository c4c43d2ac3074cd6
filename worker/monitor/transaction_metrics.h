/* What one transaction has done. It reaches the metrics and the log only if it commits. */
#pragma once

#include "core/deadletter/letter.h"
#include "worker/monitor/metrics.h"

/* Start from {0}. */
typedef struct {
    int64_t messages_in, bytes_in, records_out, bytes_out;
    FM_VECTOR(struct fm_transaction_metrics_count) counts;
} fm_transaction_metrics;

/* The letter's stage, and the other functions' texts, must be terminated and outlast the metrics. */
void fm_transaction_metrics_letter(fm_transaction_metrics *metrics, const fm_letter *letter);
void fm_transaction_metrics_discard(fm_transaction_metrics *metrics, const char *stage, const char *reason);
void fm_transaction_metrics_closed(fm_transaction_metrics *metrics, const char *stage, const char *closed_by,
                                   int64_t members);

/* Both leave it empty. */
void fm_transaction_metrics_publish(fm_transaction_metrics *metrics);
void fm_transaction_metrics_drop(fm_transaction_metrics *metrics);
void fm_transaction_metrics_free(fm_transaction_metrics *metrics);
