/* flatmill preview: a few records after each stage. */
#include "worker/cli/file_job.h"
#include "worker/cli/preview_report.h"
#include "worker/file/reader.h"
#include "worker/monitor/log.h"

enum { USUAL_COUNT = 5, MOST_COUNT = 100000 };

static fm_exit preview_job(const fm_file_job *job, fm_preview_settings settings) {
    if (job->file_count > 1) {
        fm_log(FM_LOG_ERROR, "preview reads one file; unexpected argument '%s'", job->files[1]);
        return FM_EXIT_USAGE;
    }
    fm_error error = {0};
    fm_file_reader *reader =
        fm_file_reader_new(job->pipeline, job->files, job->file_count, (fm_before_read){0}, &error);
    if (!reader) {
        fm_log(FM_LOG_ERROR, "%s", error.message);
        return FM_EXIT_FAILED;
    }
    fm_source source = fm_file_reader_source(reader);
    fm_exit status = fm_preview(job->pipeline, source, settings);
    source.destroy(source.context);
    return status;
}

static fm_exit preview(const fm_arguments *arguments) {
    fm_preview_settings settings = {USUAL_COUNT, fm_flag_count(arguments, "full") > 0};
    if (!fm_flag_number(arguments, "count", 1, MOST_COUNT, &settings.count)) return FM_EXIT_USAGE;
    fm_file_job job;
    fm_exit status = fm_file_job_load(&job, arguments) ? preview_job(&job, settings) : FM_EXIT_USAGE;
    fm_file_job_free(&job);
    return status;
}

static const fm_flag flags[] = {
    FM_STAGE_FLAG,
    {"count", 'n', "N", "How many messages to read, and records to show after each stage. The default is 5."},
    {"full", 0, NULL, "Show each of those records whole."},
    FM_INPUT_FORMAT_FLAG,
    {0}};

const fm_command fm_preview_command = {
    .name = "preview",
    .operands = "PIPELINE [FILE]",
    .summary = "Show what each stage does to a few records",
    .most_operands = 2,
    .flags = flags,
    .run = preview,
};
