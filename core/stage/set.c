#include "core/stage/places.h"

typedef struct {
    const fm_path *field;
    const fm_value *value;
    const fm_expression *from;
} set;

static const fm_option options[] = {{.name = "field",
                                     .type = FM_OPTION_PLACE,
                                     .offset = offsetof(set, field),
                                     .required = true,
                                     .help = "Where to write. `/` replaces the record."},
                                    {.name = "value",
                                     .type = FM_OPTION_VALUE,
                                     .offset = offsetof(set, value),
                                     .help = "A literal to write: a scalar, a list or a map."},
                                    {.name = "from",
                                     .type = FM_OPTION_EXPRESSION,
                                     .offset = offsetof(set, from),
                                     .help = "An expression whose value is written."},
                                    {0}};

static void prepare(void *config, fm_loader *loader, const fm_node *node) {
    const set *self = config;
    if (!self->value && !self->from)
        fm_mistake(loader, node, "set needs 'value' (a literal) or 'from' (an expression)");
    if (self->value && self->from)
        fm_mistake(loader, fm_node_at(node, "from"), "give 'value' or 'from', not both");
}

static bool apply(const void *config, fm_step *step) {
    const set *self = config;
    const fm_scope *scope = &step->scope;
    fm_value value = self->value ? *self->value : fm_null(), record = *scope->record;
    if (self->from &&
        !(fm_check_spellings(scope, self->from) && fm_expression_value(self->from, scope, &value)))
        return false;
    return fm_place_set(self->field, scope->arena, &record, value, scope->error) &&
           fm_step_emit(step, &record);
}

static bool removes(const void *config, const fm_path *place) {
    return fm_place_contains(((const set *)config)->field, place);
}

const fm_stage_type fm_set_stage = {
    .name = "set",
    .summary = "Writes one field, from a literal or an expression.",
    .details =
        "Give either `value` or `from`. A field that exists is overwritten where it stands, and a new one "
        "goes last. Missing or null parents become maps; any other parent is `wrong_type`.\n\n"
        "A `from` that selects nothing writes null, unless the record has the field under another spelling, "
        "as `/a.b` for `/a/b`: that is `missing_field`. One that selects several values is "
        "`invalid_value`: gather them with `arrayOf`.",
    .example = {.options = "{field: /meta/id, from: \"concat(/shop, '-', /n)\"}",
                .input = "{\"shop\":\"oslo\",\"n\":7}",
                .output = "{\"shop\":\"oslo\",\"n\":7,\"meta\":{\"id\":\"oslo-7\"}}"},
    .options = options,
    .config_size = sizeof(set),
    .prepare = prepare,
    .apply = apply,
    .only_moves = true,
    .removes = removes,
};
