/* The option tables of a pipeline file, and the steps of loading one. */
#pragma once

#include "core/pipeline/pipeline.h"

extern const fm_option fm_pipeline_options[];
/* Those that every stage takes; they fill an fm_stage. */
extern const fm_option fm_common_stage_options[];
extern const fm_option fm_test_case_options[];

/* NULL if there is none. */
const fm_stage_type *fm_stage_type_named(fm_str name);
/* The common options as this stage spells them, in the arena. */
const fm_option *fm_common_options_of(fm_arena *arena, const fm_stage_type *type);

/* Custom options. The first takes the fm_pipeline; a stage with a mistake has no `config`. */
void fm_pipeline_parse_stages(fm_loader *loader, const fm_node *node, void *pipeline);
void fm_pipeline_parse_tests(fm_loader *loader, const fm_node *node, void *tests);

/* After all options are parsed, in this order: defaults and rules that span several options. */
void fm_pipeline_link_stages(fm_loader *loader, fm_pipeline *pipeline, const fm_node *root);
void fm_pipeline_check_sections(fm_loader *loader, fm_pipeline *pipeline, const fm_node *root);
void fm_pipeline_check_kafka(fm_loader *loader, const fm_pipeline *pipeline, const fm_node *root);
