/* The paths of a pipeline, seen together with its flatten stages. */
#pragma once

#include "core/pipeline/definition.h"

/* Refuses each path that an earlier stage leaves nothing to select for, and gives the others what
 * core/expr/hint.h needs to find the same slip in a record. Call it once the stages are linked. */
void fm_pipeline_check_paths(fm_loader *loader, const fm_pipeline *pipeline);
