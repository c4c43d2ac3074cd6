/* Loads a pipeline file. */
#pragma once

#include "core/pipeline/definition.h"

/* NULL after a mistake. Either way `report` gets each mistake and warning as a line
 * "file:line:column: message". */
fm_pipeline *fm_pipeline_load(fm_str yaml, const char *file_name, unsigned use, const fm_host *host,
                              fm_buffer *report);
void fm_pipeline_destroy(fm_pipeline *pipeline);
