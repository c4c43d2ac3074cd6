/* Loads a pipeline for a command, with this process's variables and files. */
#pragma once

#include "core/pipeline/pipeline.h"
#include "worker/cli/arguments.h"

/* These print the diagnostics, hide the pipeline's secrets from the log, and give NULL after a mistake.
 * `use` is fm_pipeline_use flags; `arguments` may be NULL. */
fm_pipeline *fm_cli_load_pipeline(const char *path, unsigned use, const fm_arguments *arguments);
fm_pipeline *fm_cli_load_text(fm_str yaml, const char *shown_name, unsigned use,
                              const fm_arguments *arguments);
/* The pipeline that the -e flags make. */
fm_pipeline *fm_cli_load_stages(const fm_arguments *arguments);
