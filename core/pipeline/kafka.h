/* What a pipeline must satisfy to run on Kafka. */
#pragma once

#include "core/pipeline/definition.h"

/* Call it after fm_pipeline_check_sections. */
void fm_pipeline_check_kafka(fm_loader *loader, const fm_pipeline *pipeline, const fm_node *root);
