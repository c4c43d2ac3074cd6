/* flatmill dlq list: counts the dead letters. */
#include <inttypes.h>

#include "worker/cli/dlq_job.h"
#include "worker/cli/kafka_job.h"
#include "worker/cli/render/display.h"
#include "worker/cli/render/letter_counts.h"
#include "worker/cli/render/print.h"

static bool count(void *context, const fm_snapshot_letter *found, fm_error *error) {
    (void)error;
    fm_letter_counts_add(context, &found->letter, found->is_replayed);
    return true;
}

static bool print(const fm_dlq_job *job, fm_letter_counts *counts) {
    fm_buffer report = {0};
    fm_buffer_printf(&report, "%s: %s waiting, %" PRIu64 " replayed\n", job->pipeline->errors.topic.data,
                     fm_display_count(&counts->arena, counts->waiting, fm_dlq_job_noun(job)),
                     counts->replayed);
    fm_letter_counts_write(counts, true, &report);
    return fm_cli_print(&report);
}

static fm_exit list(const fm_arguments *arguments) {
    fm_dlq_job job;
    if (!fm_dlq_job_load(&job, arguments)) return FM_EXIT_USAGE;
    fm_letter_counts counts = {0};
    fm_error error = {0};
    bool is_read =
        fm_dlq_job_open(&job, true, &error) && fm_snapshot_read(&job.snapshot, count, &counts, &error);
    fm_progress_clear(&job.progress);
    fm_exit status = is_read && !print(&job, &counts) ? FM_EXIT_FAILED : fm_kafka_job_status(is_read, &error);
    fm_letter_counts_free(&counts);
    fm_dlq_job_free(&job);
    return status;
}

static const fm_flag flags[] = {FM_LETTER_FILTER_FLAGS, {0}};

const fm_command fm_dlq_list_command = {
    .name = "dlq list",
    .operands = "PIPELINE",
    .summary = "Count the dead letters by stage and code",
    .min_operands = 1,
    .max_operands = 1,
    .flags = flags,
    .uses_kafka = true,
    .run = list,
};
