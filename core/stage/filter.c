#include "core/stage/places.h"

typedef struct {
    const fm_expression *keep, *drop;
} filter;

static const fm_option options[] = {{.name = "keep",
                                     .type = FM_OPTION_EXPRESSION,
                                     .offset = offsetof(filter, keep),
                                     .help = "Keeps only the records for which this condition is true."},
                                    {.name = "drop",
                                     .type = FM_OPTION_EXPRESSION,
                                     .offset = offsetof(filter, drop),
                                     .help = "Drops the records for which this condition is true."},
                                    {0}};

static void prepare(void *config, fm_loader *loader, const fm_node *node) {
    const filter *self = config;
    if (!self->keep && !self->drop) fm_mistake(loader, node, "filter needs a condition in 'keep' or 'drop'");
    if (self->keep && self->drop)
        fm_mistake(loader, fm_node_at(node, "drop"), "give 'keep' or 'drop', not both; use a second filter");
}

static bool apply(const void *config, fm_step *step) {
    const filter *self = config;
    bool holds, wanted = self->keep != NULL;
    const fm_expression *condition = wanted ? self->keep : self->drop;
    if (!fm_check_spellings(&step->scope, condition) || !fm_expression_test(condition, &step->scope, &holds))
        return false;
    return holds == wanted ? fm_step_emit(step, step->scope.record) : fm_step_discard(step, "filtered");
}

const fm_stage_type fm_filter_stage = {
    .name = "filter",
    .summary = "Keeps or drops records by a condition.",
    .details = "Give either `keep` or `drop`. A dropped record is counted and makes no dead letter. A "
               "missing field is null, unless the record has it under another spelling, as `/a.b` for "
               "`/a/b`: that is `missing_field`.",
    .example = {.options = "{keep: \"/op in {'c', 'u'}\"}",
                .input = "{\"op\":\"c\",\"id\":1}\n{\"op\":\"d\",\"id\":2}",
                .output = "{\"op\":\"c\",\"id\":1}"},
    .options = options,
    .config_size = sizeof(filter),
    .prepare = prepare,
    .apply = apply,
    .only_moves = true,
};
