#include "core/pipeline/segments.h"

void fm_pipeline_cut_segments(fm_pipeline *pipeline) {
    const fm_stage *stateful = pipeline->stateful_stage;
    fm_segment *segments = FM_ARENA_ARRAY(&pipeline->arena, fm_segment, 2), *last = segments;
    *last = (fm_segment){0};
    if (stateful && fm_stage_scope(stateful) == FM_SCOPE_ALL) {
        size_t cut = (size_t)(stateful - pipeline->stages);
        *last++ = (fm_segment){.end_stage = cut, .writes_repartition = true};
        *last = (fm_segment){.first_stage = cut, .reads_repartition = true};
    }
    last->end_stage = pipeline->stage_count;
    last->has_store = stateful != NULL;
    pipeline->segments = segments;
    pipeline->segment_count = (size_t)(last - segments) + 1;
}

fm_str fm_pipeline_rule(const fm_pipeline *pipeline) {
    const fm_stage *stage = pipeline->stateful_stage;
    return stage ? stage->type->stateful->rule(stage->config) : (fm_str){0};
}
