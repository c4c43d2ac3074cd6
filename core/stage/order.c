#include "core/stage/order.h"

#include "core/codec/json/json.h"
#include "core/expr/map_index.h"
#include "core/record/shape.h"
#include "core/stage/branches.h"
#include "core/stage/conversion.h"
#include "core/stage/extra_fields.h"
#include "core/stage/order_columns.h"
#include "core/stage/places.h"

/* With more columns than this, hashing the record's names beats searching them for each. */
enum { SEARCHED_COLUMNS = 48 };

typedef enum { MISSING_ERROR, MISSING_DEFAULT } on_missing;
typedef enum { EXTRA_ERROR, EXTRA_DISCARD, EXTRA_KEEP } on_extra;

typedef struct {
    fm_column_list columns;
    fm_output_type output_type;
    on_missing missing;
    const fm_value *default_value;
    fm_cast_type default_type;
    on_extra extra;
    fm_paths discard_fields;

    fm_value filler; /* The default, with its type. */
    bool plain_names;
} order;

static const fm_option options[] = {
    {.name = "fields",
     .type = FM_OPTION_CUSTOM,
     .offset = offsetof(order, columns),
     .required = true,
     .parse = fm_column_list_parse,
     .json_schema =
         "{\"type\":[\"array\",\"string\",\"object\"],\"minItems\":1,\"items\":{\"type\":[\"string\","
         "\"number\",\"object\"],\"properties\":{\"name\":{\"type\":\"string\"},\"from\":{\"type\":"
         "[\"string\",\"number\",\"boolean\"]}},\"required\":[\"name\",\"from\"],"
         "\"additionalProperties\":false}}",
     .help =
         "The result's fields: paths, or `{name, from}` to name a column or compute it by an expression."},
    {.name = "output_type",
     .type = FM_OPTION_CHOICE,
     .offset = offsetof(order, output_type),
     .choices = FM_OUTPUT_TYPE_CHOICES,
     .fallback = "list-map",
     .help = "`list` gives the values without their names."},
    {.name = "missing",
     .type = FM_OPTION_CHOICE,
     .offset = offsetof(order, missing),
     .choices = FM_CHOICES("error", "default"),
     .fallback = "error",
     .help =
         "For a listed path that the record lacks: fail with `missing_field`, or use the `default`. A null "
         "is not missing."},
    {.name = "default_value",
     .type = FM_OPTION_VALUE,
     .offset = offsetof(order, default_value),
     .shown_default = "null",
     .help = "With `missing: default`, the value of every missing field."},
    {.name = "default_type",
     .type = FM_OPTION_CHOICE,
     .offset = offsetof(order, default_type),
     .choices = fm_cast_type_names,
     .help = "The type that `default_value` is cast to."},
    {.name = "extra",
     .type = FM_OPTION_CHOICE,
     .offset = offsetof(order, extra),
     .choices = FM_CHOICES("error", "discard", "keep"),
     .fallback = "error",
     .help = "For a value that is not at or under a listed or discarded path: fail with `extra_field`, "
             "`discard` it, or `keep` it after the listed ones (with top-level paths only)."},
    {.name = "discard_fields",
     .type = FM_OPTION_PATHS,
     .offset = offsetof(order, discard_fields),
     .help = "Removed before `fields` are looked up. Each path may select many values."},
    {0}};

static void prepare_default(order *self, fm_loader *loader, const fm_node *node) {
    const fm_node *at = fm_node_at(node, "default_value");
    if (self->default_value && self->missing != MISSING_DEFAULT)
        fm_warning(loader, at, "default_value has no effect without 'missing: default'");
    self->filler = self->default_value ? *self->default_value : fm_null();
    fm_conversion to = {.type = self->default_type};
    if (fm_node_get(node, "default_type") && !fm_convert(loader->arena, to, &self->filler))
        fm_mistake(loader, at, "default_value %s", fm_conversion_refusal(loader->arena, to, &self->filler));
}

static void check_column(const order *self, fm_loader *loader, const fm_node *at, const fm_column *column) {
    if (self->extra == EXTRA_KEEP && !column->from && column->step_count > 1)
        fm_mistake(loader, at, "'extra: keep' takes only top-level paths, and %s is nested; flatten first",
                   fm_path_text(column->place));
    for (size_t i = 0; column->place && i < self->discard_fields.count; i++) {
        const fm_path *discarded = self->discard_fields.items[i];
        if (fm_path_is_place(discarded) && fm_place_contains(discarded, column->place))
            fm_mistake(loader, at, "%s is in 'fields', but discard_fields removes %s",
                       fm_path_text(column->place), fm_path_text(discarded));
    }
}

static void prepare(void *config, fm_loader *loader, const fm_node *node) {
    order *self = config;
    prepare_default(self, loader, node);
    size_t count;
    const fm_node *nodes = fm_node_items(fm_node_at(node, "fields"), &count);
    self->plain_names = true;
    for (size_t i = 0; i < count; i++) {
        check_column(self, loader, &nodes[i], &self->columns.items[i]);
        fm_value name = fm_string(self->columns.names[i]);
        if (fm_json_size(&name) != name.length + 2) self->plain_names = false;
    }
}

/* The work on one record. */
typedef struct {
    const order *self;
    fm_scope scope;       /* Its record lacks the discarded values. */
    fm_map_builder index; /* The top-level fields in their order, if there are many columns. */
    bool is_indexed;      /* An earlier pivot has an index of them. */
    size_t next;          /* Where the search goes on: columns often follow the record's order. */
    bool finds_extras;    /* If not, `listed` is not kept up. */
    fm_mark listed;
    fm_path_listing missing;
} ordering;

static void index_record(ordering *work) {
    const fm_value *record = work->scope.record;
    work->index = fm_map_builder_start(work->scope.arena, record->length);
    for (size_t i = 0; i < record->length; i++)
        fm_map_builder_add(&work->index, record->fields[i].name, record->fields[i].value);
}

static bool is_indexed(const fm_value *record) {
    if (record->kind != FM_MAP || record->length < FM_WIDE_FIELDS) return false;
    const fm_map_index *index = fm_map_index_for(record);
    return index && record->length - fm_map_index_length(index) < FM_WIDE_FIELDS;
}

static bool find_top(ordering *work, const fm_place_step *step, size_t *position) {
    const fm_value *record = work->scope.record;
    if (record->kind != FM_MAP || !step->name.data || work->is_indexed)
        return fm_place_step_find(step, record, position);
    if (work->index.fields) {
        const char *found = (const char *)fm_map_builder_find(&work->index, step->name);
        if (found) *position = (size_t)(found - (const char *)work->index.fields) / sizeof(fm_field);
        return found != NULL;
    }
    for (size_t tried = 0, at = work->next; tried < record->length; tried++, at++) {
        if (at == record->length) at = 0;
        if (!fm_str_equal(record->fields[at].name, step->name)) continue;
        *position = at;
        work->next = at + 1;
        return true;
    }
    return false;
}

/* NULL if missing. */
static const fm_value *look_up(ordering *work, const fm_place_step *steps, size_t count) {
    const fm_value *value = work->scope.record;
    assert(value);
    fm_mark *mark = &work->listed;
    bool marks = work->finds_extras;
    for (size_t i = 0, position; i < count; i++) {
        if (marks) mark->is_parent = true;
        if (!(i ? fm_place_step_find(&steps[i], value, &position) : find_top(work, steps, &position)))
            return NULL;
        if (marks) mark = fm_mark_child(work->scope.arena, mark, value, position);
        value = fm_child(value, position);
    }
    if (marks) mark->note = work;
    return value;
}

static bool mark_what_it_reads(ordering *work, const fm_expression *expression) {
    size_t count;
    const fm_path *const *paths = fm_expression_paths(expression, &count);
    for (size_t i = 0; i < count; i++) {
        fm_matches matches = {0};
        if (fm_path_is_place(paths[i]))
            look_up(work, fm_place_steps(paths[i]), fm_place_length(paths[i]));
        else if (!fm_path_select(paths[i], &work->scope, work->scope.record, &matches))
            return false;
        for (size_t j = 0; j < matches.count; j++)
            fm_mark_match(work->scope.arena, &work->listed, matches.items[j])->note = work;
    }
    return true;
}

static bool note_missing(ordering *work, const fm_path *place) {
    if (work->self->missing != MISSING_ERROR)
        return fm_check_spelling(&work->scope, place, work->scope.record);
    fm_arena *arena = work->scope.arena;
    fm_path_listing_add(&work->missing, arena, fm_path_text(place),
                        fm_path_hint(place, arena, work->scope.record));
    return true;
}

static bool fill_column(ordering *work, const fm_column *column, fm_value *value) {
    if (column->place) {
        const fm_value *found = look_up(work, column->steps, column->step_count);
        *value = found ? *found : work->self->filler;
        return found || note_missing(work, column->place);
    }
    return fm_check_spellings(&work->scope, column->from) &&
           fm_expression_value(column->from, &work->scope, value) &&
           (!work->finds_extras || mark_what_it_reads(work, column->from));
}

static bool refuse_missing(const ordering *work) {
    return !work->missing.count ||
           fm_fail_at(work->scope.error, FM_E_MISSING_FIELD, work->missing.first, "%s %s missing",
                      fm_path_listing_text(&work->missing, work->scope.arena),
                      work->missing.count == 1 ? "is" : "are");
}

static bool append_extras(const ordering *work, fm_field *fields, size_t *count) {
    const fm_value *record = work->scope.record;
    if (record->kind != FM_MAP)
        return fm_fail(work->scope.error, FM_E_WRONG_TYPE, "the record is %s, but 'extra: keep' needs a map",
                       fm_kind_phrase(record));
    for (size_t i = 0; i < record->length && !work->listed.note; i++) {
        const fm_field *field = &record->fields[i];
        if (fm_mark_at(&work->listed, i).note) continue;
        if (work->self->output_type == FM_OUTPUT_MAP &&
            fm_map_builder_find(&work->self->columns.by_name, field->name))
            return fm_fail_at(
                work->scope.error, FM_E_COLLISION,
                fm_match_text(work->scope.arena, &(fm_match){&field->value, &(fm_match){.value = record}, i}),
                "the extra field '%.*s' has a column's name", FM_STR_ARG(field->name));
        fields[(*count)++] = *field;
    }
    return true;
}

static bool refuse_extras(const ordering *work, const fm_step *step, const fm_edits *discards) {
    fm_mark discarded = {0};
    for (size_t i = 0; i < discards->count; i++)
        fm_mark_match(work->scope.arena, &discarded, discards->items[i].at)->note = &discards->items[i];
    return fm_refuse_extra_fields(&step->scope, &discarded, &work->listed);
}

static bool order_by_names(ordering *work, const fm_step *step, const fm_edits *discards, fm_value *result) {
    const order *self = work->self;
    const fm_value *record = work->scope.record;
    size_t count = self->columns.count;
    work->finds_extras = self->extra != EXTRA_DISCARD;
    work->is_indexed = is_indexed(record);
    if (count > SEARCHED_COLUMNS && record->kind == FM_MAP && !work->is_indexed) index_record(work);

    size_t room = count + (self->extra == EXTRA_KEEP && record->kind == FM_MAP ? record->length : 0);
    fm_field *fields = FM_ARENA_ARRAY(work->scope.arena, fm_field, room);
    for (size_t i = 0; i < count; i++) {
        fields[i].name = self->columns.names[i];
        if (!fill_column(work, &self->columns.items[i], &fields[i].value)) return false;
    }
    if (!refuse_missing(work)) return false;
    if (self->extra == EXTRA_ERROR && !refuse_extras(work, step, discards)) return false;
    if (self->extra == EXTRA_KEEP && !append_extras(work, fields, &count)) return false;
    *result = fm_map(fields, count);
    result->plain = self->plain_names && (self->extra != EXTRA_KEEP || record->plain);
    return true;
}

/* What becomes of the records of one shape. */
typedef struct {
    const fm_map_shape *result; /* NULL if the shape does not settle which values are extra. */
    uint16_t positions[];       /* In the record, for each field of the result. */
} permutation;

enum { NOT_AT_TOP = UINT16_MAX }; /* The column is missing, nested or computed. */

static void plan_permutation(const order *self, fm_arena *arena, const fm_value *record, permutation *plan) {
    size_t count = self->columns.count;
    fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, count + record->length);
    bool *listed = fm_arena_zeroed(arena, record->length);
    for (size_t i = 0, position; i < count; i++) {
        const fm_column *column = &self->columns.items[i];
        bool is_top = column->place && column->step_count == 1;
        if (!is_top && self->extra == EXTRA_KEEP) return;
        bool found = is_top && fm_place_step_find(column->steps, record, &position);
        if (found) listed[position] = true;
        plan->positions[i] = found ? (uint16_t)position : NOT_AT_TOP;
        fields[i].name = self->columns.names[i];
    }
    for (size_t i = 0; self->extra != EXTRA_DISCARD && i < record->length; i++) {
        if (listed[i]) continue;
        if (self->extra == EXTRA_ERROR) return;
        plan->positions[count] = (uint16_t)i;
        fields[count++].name = record->fields[i].name;
    }
    plan->result = fm_shape_intern(fields, count);
}

static const permutation *permutation_for(const order *self, fm_arena *arena, const fm_value *record) {
    const fm_map_shape *shape = record->kind == FM_MAP ? fm_shape_find(record) : NULL;
    if (!shape) return NULL;
    permutation *plan = fm_shape_plan(self, (uintptr_t)shape);
    size_t size = sizeof *plan + (self->columns.count + shape->count) * sizeof *plan->positions;
    if (!plan && (plan = fm_shape_plan_add(self, (uintptr_t)shape, size)))
        plan_permutation(self, arena, record, plan);
    return plan && plan->result ? plan : NULL;
}

static bool permute(ordering *work, const permutation *plan, fm_value *result) {
    const fm_map_shape *shape = plan->result;
    const fm_field *from = work->scope.record->fields;
    fm_field *fields = fm_shaped_fields(work->scope.arena, shape, shape->count);
    bool flat = work->scope.record->shaped && work->scope.record->flat;
    for (size_t i = 0, count = shape->count; i < count; i++) {
        fields[i].name = shape->names[i];
        if (plan->positions[i] != NOT_AT_TOP) {
            fields[i].value = from[plan->positions[i]].value;
            continue;
        }
        if (!fill_column(work, &work->self->columns.items[i], &fields[i].value)) return false;
        flat &= !fm_is_container(&fields[i].value);
    }
    fm_value_set(result, (fm_value){.kind = FM_MAP, .plain = true, .shaped = true, .flat = flat},
                 shape->count, fields);
    return refuse_missing(work);
}

static bool apply(const void *config, fm_step *step) {
    const order *self = config;
    fm_edits discards = {0};
    if (self->discard_fields.count && !fm_plan_removals(step, self->discard_fields, &discards)) return false;
    /* Every member is named, which spares clearing the whole first. */
    ordering work = {self, step->scope, {NULL, NULL, 0, 0, NULL}, false, 0, false, {0}, {0}};
    if (discards.count) work.scope.record = fm_edited_record(step, &discards);
    const permutation *plan = permutation_for(self, work.scope.arena, work.scope.record);
    fm_value result;
    if (!(plan ? permute(&work, plan, &result) : order_by_names(&work, step, &discards, &result)))
        return false;
    result.type = fm_record_type(work.scope.record);
    if (self->output_type == FM_OUTPUT_LIST) result = fm_map_values(work.scope.arena, &result);
    return fm_step_emit(step, &result);
}

static bool removes(const void *config, const fm_path *place) {
    const order *self = config;
    if (fm_paths_may_contain(self->discard_fields, place)) return true;
    for (size_t i = 0; i < self->columns.count; i++)
        if (self->columns.items[i].place && fm_place_contains(self->columns.items[i].place, place))
            return false;
    return self->extra == EXTRA_DISCARD;
}

bool fm_order_columns(const void *config, fm_texts *names) {
    const order *self = config;
    if (self->extra == EXTRA_KEEP) return false;
    *names = self->output_type == FM_OUTPUT_MAP ? (fm_texts){self->columns.names, self->columns.count}
                                                : (fm_texts){0};
    return true;
}

const fm_stage_type fm_order_stage = {
    .name = "order",
    .summary = "Builds the record from a list of fields, in that order.",
    .details =
        "A nested path is named by its steps: `/a/b[0]` gives `a.b[0]`. No two fields may have one name. An "
        "error names all the fields that are missing, or all that are extra.\n\n"
        "A `from` that is one plain path can be missing like any other; any other expression gives null when "
        "it selects nothing. What a `from` reads counts as listed, and the parents of a listed path are not "
        "extra.",
    .example = {.options =
                    "{fields: [id, {name: lon, from: \"/at[0]\"}, note], missing: default, extra: discard}",
                .input = "{\"at\":[10.75,59.91],\"debug\":true,\"id\":7}",
                .output = "{\"id\":7,\"lon\":10.75,\"note\":null}"},
    .options = options,
    .config_size = sizeof(order),
    .prepare = prepare,
    .apply = apply,
    .only_moves = true,
    .removes = removes,
};
