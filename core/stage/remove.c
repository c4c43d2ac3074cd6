#include "core/stage/places.h"

typedef struct {
    fm_paths fields;
} removal;

static const fm_option options[] = {{.name = "fields",
                                     .type = FM_OPTION_PATHS,
                                     .offset = offsetof(removal, fields),
                                     .required = true,
                                     .help = "What to remove. Each path may select many values."},
                                    {0}};

static bool apply(const void *config, fm_step *step) {
    const removal *self = config;
    fm_edits edits = {0};
    return fm_plan_removals(step, self->fields, &edits) && fm_step_emit(step, fm_edited_record(step, &edits));
}

static bool removes(const void *config, const fm_path *place) {
    return fm_paths_may_contain(((const removal *)config)->fields, place);
}

const fm_stage_type fm_remove_stage = {
    .name = "remove",
    .summary = "Removes fields and list items.",
    .details =
        "All paths are looked up before anything goes, so indexes refer to the incoming record. A path "
        "that selects nothing is skipped, unless the record has the field under another spelling, as `/a.b` "
        "for `/a/b`: that is `missing_field`.",
    .example = {.options = "{fields: [//password, \"/lines[*][./qty == 0]\"]}",
                .input = "{\"user\":{\"id\":1,\"password\":\"x\"},\"lines\":[{\"qty\":0},{\"qty\":2}]}",
                .output = "{\"user\":{\"id\":1},\"lines\":[{\"qty\":2}]}"},
    .options = options,
    .config_size = sizeof(removal),
    .apply = apply,
    .only_moves = true,
    .removes = removes,
};
