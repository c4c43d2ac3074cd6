/* Cuts a pipeline before the stage that needs like keys to meet. On Kafka the repartition topic joins the
 * segments; in files, memory does. */
#pragma once

#include "core/pipeline/definition.h"

/* Call it once the stages are linked. */
void fm_pipeline_cut_segments(fm_pipeline *pipeline);

/* Of a stateful stage. */
static inline fm_key_scope fm_stage_scope(const fm_stage *stage) {
    return stage->type->stateful->scope(stage->config);
}

/* The rule of the pipeline's stateful stage; absent if it has none. */
fm_str fm_pipeline_rule(const fm_pipeline *pipeline);

static inline bool fm_pipeline_repartitions(const fm_pipeline *pipeline) {
    return pipeline->segment_count > 1;
}
