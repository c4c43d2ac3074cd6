#include "core/expr/scanner.h"
#include "core/stage/path_map.h"
#include "core/stage/places.h"

typedef struct {
    fm_path_map fields; /* To expressions. */
    const fm_path *field;
    const fm_value *value;
    const fm_expression *from;
} set;

static void parse_fields(fm_loader *loader, const fm_node *node, void *target) {
    static const fm_path_map_form form = {
        .key = {.name = "fields", .type = FM_OPTION_PATH, .is_target = true},
        .value = {.name = "fields", .type = FM_OPTION_EXPRESSION},
        .value_size = sizeof(const fm_expression *),
        .sample = "{total: /qty * /price}"};
    fm_path_map_parse(loader, &form, node, target);
}

static const fm_option options[] = {
    {.name = "fields",
     .type = FM_OPTION_CUSTOM,
     .offset = offsetof(set, fields),
     .parse = parse_fields,
     .json_schema = "{\"type\":\"object\",\"minProperties\":1,"
                    "\"additionalProperties\":{\"type\":[\"string\",\"number\",\"boolean\"]}}",
     .help = "A map from each path to the expression whose value is written there."},
    {.name = "field",
     .type = FM_OPTION_PLACE,
     .offset = offsetof(set, field),
     .help = "Where to write `value` or `from`. `/` replaces the record."},
    {.name = "value",
     .type = FM_OPTION_VALUE,
     .offset = offsetof(set, value),
     .help = "A literal to write: a scalar, a list or a map."},
    {.name = "from",
     .type = FM_OPTION_EXPRESSION,
     .offset = offsetof(set, from),
     .help = "An expression whose value is written."},
    {0}};

static bool holds_hmac_key(const fm_node *node) {
    for (size_t i = 0; i < node->count; i++)
        if (holds_hmac_key(&node->items[i])) return true;
    /* Any variable counts, since a name such as SALT does not mark it as a secret. */
    return node->typed.data && fm_may_hold_hmac_key(node->text);
}

static void prepare(void *config, fm_loader *loader, const fm_node *node) {
    const set *self = config;
    if (self->fields.count) {
        if (self->field || self->value || self->from)
            fm_mistake(loader, fm_node_at(node, "fields"),
                       "give 'fields', or 'field' with 'value' or 'from', not both");
        return;
    }
    if (!self->field)
        fm_mistake(loader, node, "'field' is required, or 'fields' such as {total: /qty * /price}");
    else if (!self->value && !self->from)
        fm_mistake(loader, node, "set needs 'value' (a literal) or 'from' (an expression)");
    if (self->value && holds_hmac_key(fm_node_at(node, "value")))
        fm_mistake(loader, fm_node_at(node, "value"),
                   "'value' is a literal, so this would write hmac's key into every record; use 'from'");
    if (self->value && self->from)
        fm_mistake(loader, fm_node_at(node, "from"), "give 'value' or 'from', not both");
}

/* Evaluates at each selected value, with `.` standing for it, and then replaces them all. */
static bool replace_selected(fm_run *run, const fm_path *path, const fm_expression *from, fm_value *record) {
    const fm_scope *scope = run->scope;
    fm_matches matches = {0};
    if (!fm_select_checked(scope, path, &matches)) return false;
    if (!matches.count) return true;
    run->has_many_matches = matches.count > 1;
    fm_edit *edits = FM_ARENA_ARRAY(scope->arena, fm_edit, matches.count);
    for (size_t i = 0; i < matches.count; i++) {
        edits[i] = (fm_edit){.at = matches.items[i]};
        if (!fm_expression_value_in(from, run, matches.items[i], &edits[i].value)) return false;
    }
    run->has_many_matches = false;
    *record = fm_edit_apply(scope->arena, record, edits, matches.count);
    return true;
}

/* The scope's record is the writer's. */
static bool write_field(fm_run *run, const fm_path *path, const fm_expression *from,
                        fm_place_writer *writer) {
    const fm_scope *scope = run->scope;
    bool is_place = fm_path_is_place(path);
    if (is_place && !fm_expression_is_relative(from)) {
        fm_value value;
        run->may_have_missed = false;
        bool has_value = fm_expression_value_in(from, run, NULL, &value);
        /* Also after a failure, which a misspelt path would explain better. */
        if (run->may_have_missed && !fm_check_spellings(scope, from)) return false;
        return has_value && fm_place_write(writer, path, scope->arena, value, scope->error);
    }
    if (!fm_check_spellings(scope, from)) return false;
    /* A new field starts as null, so that `..` has somewhere to start from. */
    if (is_place && !fm_place_get(path, scope->record) &&
        !(fm_check_spelling(scope, path, scope->record) &&
          fm_place_write(writer, path, scope->arena, fm_null(), scope->error)))
        return false;
    return replace_selected(run, path, from, &writer->record);
}

static bool write_fields(const fm_path_map *fields, fm_step *step) {
    const fm_expression *const *expressions = fields->values;
    fm_place_writer writer = {.record = *step->scope.record, .writes_left = fields->count};
    fm_scope scope = step->scope;
    scope.record = &writer.record;
    fm_run run = fm_run_start(&scope);
    for (size_t i = 0; i < fields->count; i++)
        if (!write_field(&run, fields->paths[i], expressions[i], &writer)) return false;
    return fm_step_emit(step, &writer.record);
}

static bool apply(const void *config, fm_step *step) {
    const set *self = config;
    if (self->fields.count) return write_fields(&self->fields, step);
    const fm_scope *scope = &step->scope;
    fm_value value = self->value ? *self->value : fm_null(), record = *scope->record;
    if (self->from &&
        !(fm_check_spellings(scope, self->from) && fm_expression_value(self->from, scope, &value)))
        return false;
    return fm_place_set(self->field, scope->arena, &record, value, scope->error) &&
           fm_step_emit(step, &record);
}

static bool removes(const void *config, const fm_path *place) {
    const set *self = config;
    return self->field ? fm_place_contains(self->field, place)
                       : fm_paths_may_contain((fm_paths){self->fields.paths, self->fields.count}, place);
}

const fm_stage_type fm_set_stage = {
    .name = "set",
    .summary = "Writes fields, from expressions or a literal.",
    .details = "Give `fields`, or one `field` with `value` or `from`. A field that exists is overwritten "
               "where it stands, and a new one "
               "goes last. Missing or null parents become maps; any other parent is `wrong_type`.\n\n"
               "`fields` are written in turn, and each sees those before it. In their expressions `.` is the "
               "value at the path, and `..` its parent. "
               "A path that can select many, such as `/users[*]/pin`, replaces each value that it selects "
               "and adds none. "
               "Text in an expression has quotes of its own: `{source: \"'web'\"}`.\n\n"
               "An expression that selects nothing writes null, unless the record has the field under "
               "another spelling, "
               "as `/a.b` for `/a/b`: that is `missing_field`. One that selects several values is "
               "`invalid_value`: gather them with `arrayOf`.",
    .example = {.options = "{fields: {total: /qty * /price, \"/tags[*]\": toUpperCase(.)}}",
                .input = "{\"qty\":3,\"price\":9.50,\"tags\":[\"new\",\"gift\"]}",
                .output = "{\"qty\":3,\"price\":9.50,\"tags\":[\"NEW\",\"GIFT\"],\"total\":28.50}"},
    .options = options,
    .config_size = sizeof(set),
    .prepare = prepare,
    .apply = apply,
    .only_moves = true,
    .removes = removes,
};
