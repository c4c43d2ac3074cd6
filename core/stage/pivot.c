/* Nothing refers to a result once it has been emitted. So a pivot builds one record and writes each item
 * into it, and an item costs the same however wide the record is. */
#include "core/stage/pivot.h"

#include "core/expr/map_index.h"
#include "core/record/map_builder.h"
#include "core/record/shape.h"
#include "core/stage/branches.h"
#include "core/stage/places.h"

typedef enum { MISSING_ERROR, MISSING_PASS, MISSING_DISCARD } on_missing;
typedef enum { EMPTY_KEEP, EMPTY_DISCARD, EMPTY_ERROR } on_empty;

typedef struct {
    const fm_path *field, *target, *name_target;
    bool copy_all_fields, remove_pivot_field;
    fm_on_collision on_collision;
    on_missing missing;
    on_empty empty;

    bool joins;               /* The item's fields join the record's. */
    bool name_is_in_item;     /* `name_target` lies under `target`. */
    bool writes_into_field;   /* One of the two is at or under `field`. */
    const fm_path *beside[2]; /* Those of the two that are siblings of `field`. */
    size_t beside_count;
} pivot;

static const fm_option options[] = {
    {.name = "field",
     .type = FM_OPTION_PLACE,
     .offset = offsetof(pivot, field),
     .required = true,
     .help = "The list or map to split. A scalar fails with `wrong_type`."},
    {.name = "target",
     .type = FM_OPTION_PLACE,
     .offset = offsetof(pivot, target),
     .shown_default = "`field`",
     .help = "Where the item goes; it overwrites what is there. `/` lifts the item's fields to the top."},
    {.name = "copy_all_fields",
     .type = FM_OPTION_BOOL,
     .offset = offsetof(pivot, copy_all_fields),
     .fallback = "true",
     .help = "If false, a result holds only the item and its name."},
    {.name = "remove_pivot_field",
     .type = FM_OPTION_BOOL,
     .offset = offsetof(pivot, remove_pivot_field),
     .fallback = "false",
     .help = "With another `target`, drops `field`, which every result would otherwise repeat."},
    {.name = "name_target",
     .type = FM_OPTION_PLACE,
     .offset = offsetof(pivot, name_target),
     .help = "Where to write the item's name: its key in a map, or its index in a list. It overwrites what "
             "is there."},
    {.name = "on_collision",
     .type = FM_OPTION_CHOICE,
     .offset = offsetof(pivot, on_collision),
     .choices = FM_COLLISION_CHOICES,
     .fallback = "error",
     .help = "With `target: /`, for a name that both the item and the record have: fail with `collision`, "
             "`override` the record's value, or `discard` the item's."},
    {.name = "missing",
     .type = FM_OPTION_CHOICE,
     .offset = offsetof(pivot, missing),
     .choices = FM_CHOICES("error", "pass", "discard"),
     .fallback = "error",
     .help = "For a record without `field`: fail with `missing_field`, `pass` it on or `discard` it."},
    {.name = "empty",
     .type = FM_OPTION_CHOICE,
     .offset = offsetof(pivot, empty),
     .choices = FM_CHOICES("keep", "discard", "error"),
     .shown_default = "`keep`, or `discard` without `copy_all_fields`",
     .help =
         "For an empty or null `field`: `keep` one record with a null item and name, `discard` it, or fail "
         "with `invalid_value`."},
    {0}};

static void note_written_place(pivot *self, const fm_path *place) {
    if (fm_place_contains(self->field, place))
        self->writes_into_field = true;
    else if (fm_places_are_siblings(self->field, place) && fm_place_name(place).data)
        self->beside[self->beside_count++] = place;
}

static void prepare(void *config, fm_loader *loader, const fm_node *node) {
    pivot *self = config;
    if (!self->target) self->target = self->field;
    if (!self->copy_all_fields && !fm_node_get(node, "empty")) self->empty = EMPTY_DISCARD;
    self->joins = self->copy_all_fields && !fm_place_length(self->target) && fm_place_length(self->field);
    note_written_place(self, self->target);
    if (!self->name_target) return;
    if (fm_place_contains(self->name_target, self->target))
        fm_mistake(loader, fm_node_at(node, "name_target"),
                   "name_target would overwrite the item at %s; choose another name_target or target",
                   fm_path_text(self->target));
    self->name_is_in_item = fm_place_contains(self->target, self->name_target);
    note_written_place(self, self->name_target);
}

/* A null that stands for the records of an empty Avro list flattens to their fields. */
static fm_value absent_item(const fm_type *type) {
    if (type && type->base == FM_TYPE_UNION && type->count == 2)
        type = type->branches[type->branches[0]->base == FM_TYPE_NULL];
    fm_value item = {.kind = FM_NULL, .is_no_item = true};
    if (type && type->element && fm_type_absent_record(type->element)) item.type = type->element;
    return item;
}

static bool has_items(const fm_value *source) {
    return source->kind != FM_NULL && source->length;
}

static size_t result_count(const fm_value *source) {
    return has_items(source) ? source->length : 1;
}

static fm_value item_at(const fm_value *source, size_t position) {
    return has_items(source) ? *fm_child(source, position) : absent_item(source->type);
}

static fm_value name_at(fm_arena *arena, const fm_value *source, size_t position) {
    if (!has_items(source)) return fm_null();
    return source->kind == FM_MAP ? fm_string(source->fields[position].name)
                                  : fm_integer(arena, (int64_t)position);
}

/* The field's parent, with room right after the field for its new siblings. */
static fm_value widened_parent(const pivot *self, fm_arena *arena, const fm_match *at, bool drops_field) {
    const fm_value *parent = at->parent->value;
    size_t count = at->position + !drops_field, after = parent->length - at->position - 1;
    fm_field *fields = fm_arena_enlarge(arena, parent->fields, count * sizeof *fields,
                                        (parent->length + self->beside_count) * sizeof *fields);
    for (size_t i = 0; i < self->beside_count; i++) {
        fm_str name = fm_place_name(self->beside[i]);
        if (!fm_map_get(parent, name)) fields[count++] = (fm_field){name, fm_null()};
    }
    memcpy(fields + count, parent->fields + at->position + 1, after * sizeof *fields);
    const fm_map_shape *shape = fm_shape_derived(self, parent, fields, count + after);
    fm_value widened = shape ? fm_shape_apply(arena, shape, fields) : fm_map(fields, count + after);
    widened.type = parent->type;
    return widened;
}

/* What all results share. */
static bool common_part(const pivot *self, const fm_scope *scope, fm_value *record) {
    *record = self->copy_all_fields ? *scope->record : fm_map(NULL, 0);
    if (!self->copy_all_fields) record->type = fm_record_type(scope->record);
    bool clears = self->remove_pivot_field || self->joins;
    if (!self->copy_all_fields || (!clears && !self->beside_count)) return true;
    if (clears && self->writes_into_field &&
        !fm_place_set(self->field, scope->arena, record, fm_null(), scope->error))
        return false;
    bool drops_field = clears && !self->writes_into_field;
    fm_matches matches = {0};
    if (!fm_path_select(self->field, scope, record, &matches)) return false;
    const fm_match *at = matches.items[0];
    fm_edit edit = {.at = at, .remove = true};
    if (self->beside_count && !self->joins && at->parent->value->kind == FM_MAP)
        edit = (fm_edit){.at = at->parent, .value = widened_parent(self, scope->arena, at, drops_field)};
    else if (!drops_field)
        return true;
    *record = fm_edit_apply(scope->arena, record, &edit, 1);
    return true;
}

static bool emit_at_target(const pivot *self, fm_step *step, const fm_value *source, fm_value record) {
    fm_arena *arena = step->scope.arena;
    fm_error *error = step->scope.error;
    bool name_has_slot = self->name_target && !self->name_is_in_item;
    if (!fm_place_set(self->target, arena, &record, fm_null(), error) ||
        (name_has_slot && !fm_place_set(self->name_target, arena, &record, fm_null(), error)))
        return false;
    /* Setting them copied their parents, so both slots are this stage's own. */
    fm_value *item = (fm_value *)fm_place_get(self->target, &record);
    fm_value *name = name_has_slot ? (fm_value *)fm_place_get(self->name_target, &record) : NULL;
    if (!item || item == name || item->kind != FM_NULL)
        return fm_fail_at(error, FM_E_COLLISION, fm_path_text(self->target),
                          "target and name_target lead to one place in this record");

    uint16_t branches = item->branches; /* They go with the name. */
    fm_map_indexes indexes;
    fm_map_indexes_begin(&indexes, &record, NULL);
    fm_arena_mark mark = fm_arena_save(arena);
    bool goes_on = true;
    for (size_t i = 0; goes_on && i < result_count(source); i++) {
        fm_arena_rewind(arena, mark);
        *item = item_at(source, i);
        item->branches = branches;
        if (name) *name = name_at(arena, source, i);
        fm_value result = record;
        goes_on = (!self->name_is_in_item ||
                   fm_place_set(self->name_target, arena, &result, name_at(arena, source, i), error)) &&
                  fm_step_emit_part(step, &result);
    }
    fm_map_indexes_end(&indexes);
    return goes_on;
}

/* The record's fields, with room behind them for an item's. */
typedef struct {
    fm_map_builder own;
    size_t count; /* With the item's. */
    FM_VECTOR(struct overridden {
        fm_value *slot;
        fm_value value;
    })
    overridden;
} joined;

static void override(joined *result, fm_value *slot, fm_value value) {
    FM_ARENA_PUSH(result->own.arena, result->overridden, (struct overridden){slot, *slot});
    *slot = value;
}

static void take_item_back(joined *result) {
    for (size_t i = result->overridden.count; i-- > 0;)
        *result->overridden.items[i].slot = result->overridden.items[i].value;
    *result = (joined){.own = result->own, .count = result->own.count};
}

/* Null has no fields, unless it stands for an Avro record: then it has that record's, each null. */
static size_t width_of(const fm_value *item) {
    if (item->kind == FM_MAP) return item->length;
    const fm_type *record = item->kind == FM_NULL ? fm_type_absent_record(item->type) : NULL;
    return record ? record->count : 0;
}

static fm_field field_of(const fm_value *item, size_t position) {
    if (item->kind == FM_MAP) return item->fields[position];
    const fm_type_field *field = &fm_type_absent_record(item->type)->fields[position];
    return (fm_field){field->name, {.kind = FM_NULL, .type = field->type}};
}

static bool join_item(const pivot *self, fm_error *error, fm_value item, size_t position, joined *result) {
    if (item.kind != FM_MAP && item.kind != FM_NULL)
        return fm_fail_at(error, FM_E_WRONG_TYPE, fm_path_text(self->field),
                          "item %zu of %s is %s; only a map can be lifted to the top", position,
                          fm_path_text(self->field), fm_kind_phrase(&item));
    for (size_t i = 0, width = width_of(&item); i < width; i++) {
        fm_field field = field_of(&item, i);
        fm_value *taken = fm_map_builder_find(&result->own, field.name);
        if (!taken) result->own.fields[result->count++] = field;
        if (!taken || item.kind == FM_NULL || self->on_collision == FM_COLLISION_DISCARD) continue;
        if (self->on_collision == FM_COLLISION_ERROR)
            return fm_fail_at(error, FM_E_COLLISION, fm_path_text(self->field),
                              "the record and item %zu of %s both have '%.*s'; see on_collision", position,
                              fm_path_text(self->field), FM_STR_ARG(field.name));
        override(result, taken, field.value);
    }
    return true;
}

/* Writes the name into a map of just the top-level field that it concerns, and joins that. */
static bool join_name(const pivot *self, const fm_scope *scope, fm_value name, joined *result) {
    fm_str top = fm_place_steps(self->name_target)[0].name;
    fm_value lifted = fm_map(result->own.fields + result->own.count, result->count - result->own.count);
    fm_value *taken = fm_map_builder_find(&result->own, top);
    if (!taken) taken = (fm_value *)fm_map_get(&lifted, top);
    fm_field field = {top, taken ? *taken : fm_null()};
    fm_value holder = fm_map(&field, 1);
    if (!fm_place_set(self->name_target, scope->arena, &holder, name, scope->error)) return false;
    if (taken)
        override(result, taken, holder.fields[0].value);
    else
        result->own.fields[result->count++] = holder.fields[0];
    return true;
}

static bool emit_joined(const pivot *self, fm_step *step, const fm_value *source, fm_value record) {
    const fm_scope *scope = &step->scope;
    if (record.kind != FM_MAP)
        return fm_fail(scope->error, FM_E_WRONG_TYPE, "the record is %s, so an item's fields cannot join it",
                       fm_kind_phrase(&record));
    size_t widest = 0;
    for (size_t i = 0; i < result_count(source); i++) {
        fm_value item = item_at(source, i);
        widest = FM_MAX(widest, width_of(&item));
    }
    joined result = {fm_map_builder_start(scope->arena, record.length + widest + 1), .count = record.length};
    for (size_t i = 0; i < record.length; i++)
        fm_map_builder_add(&result.own, record.fields[i].name, record.fields[i].value);

    const fm_value own = fm_map_builder_finish(&result.own);
    fm_map_indexes indexes;
    fm_map_indexes_begin(&indexes, &record, &own);
    fm_arena_mark mark = fm_arena_save(scope->arena);
    bool goes_on = true;
    for (size_t i = 0; goes_on && i < result_count(source); i++) {
        take_item_back(&result);
        fm_arena_rewind(scope->arena, mark);
        goes_on = join_item(self, scope->error, item_at(source, i), i, &result) &&
                  (!self->name_target || join_name(self, scope, name_at(scope->arena, source, i), &result));
        fm_value map = fm_map(result.own.fields, result.count);
        map.type = fm_record_type(&record);
        goes_on = goes_on && fm_step_emit_part(step, &map);
    }
    fm_map_indexes_end(&indexes);
    return goes_on;
}

static bool handle_missing(const pivot *self, fm_step *step) {
    const fm_scope *scope = &step->scope;
    if (self->missing != MISSING_ERROR && !fm_check_spelling(scope, self->field, scope->record)) return false;
    if (self->missing == MISSING_PASS) return fm_step_emit(step, scope->record);
    if (self->missing == MISSING_DISCARD) return fm_step_discard(step, "missing");
    return fm_fail_at(scope->error, FM_E_MISSING_FIELD, fm_path_text(self->field), "%s is missing%s",
                      fm_path_text(self->field), fm_path_hint(self->field, scope->arena, scope->record));
}

static bool apply(const void *config, fm_step *step) {
    const pivot *self = config;
    const fm_scope *scope = &step->scope;
    const fm_value *source = fm_place_get(self->field, scope->record);
    if (!source) return handle_missing(self, step);
    if (source->kind != FM_NULL && !fm_is_container(source))
        return fm_fail_at(scope->error, FM_E_WRONG_TYPE, fm_path_text(self->field),
                          "%s is %s, not a list or a map", fm_path_text(self->field), fm_kind_phrase(source));
    if (!has_items(source) && self->empty == EMPTY_DISCARD) return fm_step_discard(step, "empty");
    if (!has_items(source) && self->empty == EMPTY_ERROR)
        return fm_fail_at(scope->error, FM_E_INVALID_VALUE, fm_path_text(self->field), "%s is %s",
                          fm_path_text(self->field), source->kind == FM_NULL ? "null" : "empty");
    fm_value record;
    if (!common_part(self, scope, &record)) return false;
    return self->joins ? emit_joined(self, step, source, record) : emit_at_target(self, step, source, record);
}

static bool removes(const void *config, const fm_path *place) {
    const pivot *self = config;
    if (fm_places_equal(self->field, place)) return !fm_pivot_kept_field(self);
    return !self->copy_all_fields || (!self->joins && fm_place_contains(self->target, place));
}

const fm_path *fm_pivot_kept_field(const void *config) {
    const pivot *self = config;
    bool overwritten = fm_place_contains(self->target, self->field) ||
                       (self->name_target && fm_place_contains(self->name_target, self->field));
    return self->copy_all_fields && !self->remove_pivot_field && !overwritten ? self->field : NULL;
}

const fm_stage_type fm_pivot_stage = {
    .name = "pivot",
    .summary = "Makes one record for each item of a list or map.",
    .details =
        "Only the first level is split, in order; use another pivot for a list inside the item. New siblings "
        "of `field` go right after it, the item before its name. Other new fields go last.\n\n"
        "With `target: /`, `field` goes and the item's fields join the record's, so each item must be a map "
        "or null. If `copy_all_fields` is false as well, the item is the record.\n\n"
        "An item that fails in a later stage becomes a dead letter of its own, and its siblings go on.",
    .example = {.options = "{field: /lines, name_target: /line}",
                .input = "{\"id\":7,\"lines\":[{\"sku\":\"A\"},{\"sku\":\"B\"}]}",
                .output = "{\"id\":7,\"lines\":{\"sku\":\"A\"},\"line\":0}\n"
                          "{\"id\":7,\"lines\":{\"sku\":\"B\"},\"line\":1}"},
    .options = options,
    .config_size = sizeof(pivot),
    .prepare = prepare,
    .apply = apply,
    .only_moves = true,
    .removes = removes,
};
