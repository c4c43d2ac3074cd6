#include "worker/cli/kafka_job.h"

#include "worker/cli/arguments.h"
#include "worker/cli/load.h"
#include "worker/kafka/kafka.h"
#include "worker/monitor/log.h"

fm_pipeline *fm_kafka_job_load(const fm_arguments *arguments) {
    fm_pipeline *pipeline = fm_cli_load_pipeline(fm_operand(arguments, 0), FM_USE_KAFKA, arguments);
    fm_error error;
    if (!pipeline || fm_kafka_check_properties(pipeline, &error)) return pipeline;
    fm_log(FM_LOG_ERROR, "%s", error.message);
    fm_pipeline_destroy(pipeline);
    return NULL;
}

fm_exit fm_kafka_job_status(bool is_done, const fm_error *error) {
    if (!is_done) fm_log(FM_LOG_ERROR, "%s", error->message);
    return is_done ? FM_EXIT_DONE : FM_EXIT_FAILED;
}
