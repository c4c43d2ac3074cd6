/* kcat's -F, -X and -b. Each overrides those before it in that order, and all override the pipeline file. */
#pragma once

#include "core/pipeline/pipeline.h"
#include "worker/cli/command.h"

/* Afterwards only `kafka.brokers` names the brokers. False, after logging why, for a wrong flag or file. */
bool fm_client_flags_apply(const fm_arguments *arguments, fm_pipeline *pipeline);
