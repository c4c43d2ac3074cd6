/* The start and the end of the commands that work on a pipeline's topics. */
#pragma once

#include "core/pipeline/pipeline.h"
#include "worker/cli/command.h"

/* Loads the first operand for Kafka. NULL, after logging why, for bad usage or a bad pipeline. */
fm_pipeline *fm_kafka_job_load(const fm_arguments *arguments);
/* Logs the error unless the job `is_done`. */
fm_exit fm_kafka_job_status(bool is_done, const fm_error *error);
