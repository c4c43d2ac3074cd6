/* Defaults and rules that span several options, for every command. */
#pragma once

#include "core/pipeline/definition.h"

/* Call it once the stages are linked. */
void fm_pipeline_check_sections(fm_loader *loader, fm_pipeline *pipeline, const fm_node *root);
