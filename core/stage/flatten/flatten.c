#include "core/codec/json/json.h"
#include "core/record/type.h"
#include "core/stage/flatten/join.h"
#include "core/stage/places.h"

typedef enum { MISSING_ERROR, MISSING_PASS } on_missing;
typedef enum { TARGET_CREATE, TARGET_ERROR } on_missing_target;

typedef struct {
    fm_paths sources, exclude_keys;
    const fm_path *target;
    bool remove_source;
    fm_flat_style style;
    fm_on_collision on_collision;
    on_missing missing;
    on_missing_target missing_target;
    fm_output_type output_type;
} flatten;

#define AT(member) .offset = offsetof(flatten, member)

static const fm_option options[] = {
    {.name = "source",
     .type = FM_OPTION_PATHS,
     AT(sources),
     .fallback = "/",
     .help = "What to flatten: one path, or several in turn. Without a `target`, a path may have wildcards."},
    {.name = "target",
     .type = FM_OPTION_PLACE,
     AT(target),
     .shown_default = "in place",
     .help = "The map that the flat fields are appended to."},
    {.name = "remove_processed_fields",
     .alias = "remove_source_keys",
     .type = FM_OPTION_BOOL,
     AT(remove_source),
     .fallback = "false",
     .help = "With a `target`, removes the source first, except for `exclude_keys`."},
    {.name = "exclude_keys",
     .type = FM_OPTION_PATHS,
     AT(exclude_keys),
     .help = "Paths below the source that are not flattened. Without a `target` they stay whole, under their "
             "flat name. With one, they are not copied to it."},
    {.name = "separator",
     .alias = "flatten_separator",
     .type = FM_OPTION_TEXT,
     AT(style.separator),
     .fallback = ".",
     .help = "The text between the parts of a name."},
    {.name = "lists",
     .type = FM_OPTION_CHOICE,
     AT(style.lists),
     .fallback = "brackets",
     .choices = FM_LIST_STYLE_CHOICES,
     .help =
         "`brackets` names an item `a[0].b` and `separator` names it `a.0.b`; `keep` leaves lists whole."},
    {.name = "remove_list_indices",
     .alias = "remove_list_elements",
     .type = FM_OPTION_BOOL,
     AT(style.gather),
     .fallback = "false",
     .help = "Leaves indexes out of names: the `b` of every item of `a` goes into one list, named `a[].b`."},
    {.name = "remove_brackets",
     .type = FM_OPTION_BOOL,
     AT(style.remove_brackets),
     .fallback = "false",
     .help = "With `remove_list_indices`, names that list `a.b` instead of `a[].b`."},
    {.name = "max_depth",
     .type = FM_OPTION_COUNT,
     AT(style.max_depth),
     .help = "The maximum number of parts in a name, indexes included. Deeper values stay nested."},
    {.name = "empty_containers",
     .type = FM_OPTION_CHOICE,
     AT(style.empty_containers),
     .fallback = "keep",
     .choices = FM_CHOICES("keep", "to_null", "drop"),
     .help = "What becomes of `{}` and `[]` inside the source."},
    {.name = "on_collision",
     .type = FM_OPTION_CHOICE,
     AT(on_collision),
     .fallback = "error",
     .choices = FM_COLLISION_CHOICES,
     .help = "When two values get one name, or the target has the name: fail with `collision`, `override` "
             "the first value, or `discard` the second."},
    {.name = "missing",
     .type = FM_OPTION_CHOICE,
     AT(missing),
     .fallback = "error",
     .choices = FM_CHOICES("error", "pass"),
     .help = "When a source is missing: fail with `missing_field`, or `pass` the record on."},
    {.name = "missing_target",
     .type = FM_OPTION_CHOICE,
     AT(missing_target),
     .fallback = "create",
     .choices = FM_CHOICES("create", "error"),
     .help = "When the target is missing or null: create it, or fail with `missing_field`."},
    {.name = "output_type",
     .type = FM_OPTION_CHOICE,
     AT(output_type),
     .fallback = "list-map",
     .choices = FM_OUTPUT_TYPE_CHOICES,
     .help = "`list` outputs a list of the values, without their names."},
    {0}};

static void prepare(void *config, fm_loader *loader, const fm_node *node) {
    flatten *self = config;
    fm_flat_style *style = &self->style;
    fm_value separator = fm_string(style->separator);
    style->plain_separator = fm_json_size(&separator) == separator.length + 2;
    if (!separator.length) fm_mistake(loader, fm_node_at(node, "separator"), "separator may not be empty");
    if (style->remove_brackets && !style->gather)
        fm_mistake(loader, fm_node_at(node, "remove_brackets"),
                   "remove_brackets needs remove_list_indices: true");
    if (style->gather && style->lists == FM_LISTS_KEEP)
        fm_mistake(loader, fm_node_at(node, "lists"),
                   "lists: keep leaves nothing for remove_list_indices to gather");
    for (size_t i = 0; self->target && i < self->sources.count; i++)
        if (!fm_path_is_place(self->sources.items[i]))
            fm_mistake(loader, fm_node_at(node, "source"),
                       "source %s may select many values, which one target cannot take; leave target out",
                       fm_path_text(self->sources.items[i]));
}

/* One record's way through the sources. */
typedef struct {
    const flatten *self;
    fm_step *step;
    fm_value record;
    size_t budget; /* Bytes left for names. */
} visit;

static bool has_parts(const flatten *self, const fm_value *value) {
    const fm_type *absent = value->kind == FM_NULL ? fm_type_absent_record(value->type) : NULL;
    return value->kind == FM_MAP || (value->kind == FM_LIST && self->style.lists != FM_LISTS_KEEP) ||
           (absent && absent->count);
}

/* Leaves `source->at` NULL if there is nothing to flatten. */
static bool open_source(const visit *v, const fm_match *at, fm_flat_source *source) {
    *source = (fm_flat_source){0};
    if (!has_parts(v->self, at->value)) return true;
    for (size_t i = 0; i < v->self->exclude_keys.count; i++)
        if (!fm_check_spelling(&v->step->scope, v->self->exclude_keys.items[i], at->value)) return false;
    const fm_mark *exclusion;
    if (!fm_exclusion_find(v->self->exclude_keys, &v->step->scope, at->value, &exclusion)) return false;
    if (!exclusion || !exclusion->note) *source = (fm_flat_source){.at = at, .exclusion = exclusion};
    return true;
}

static bool flatten_value(visit *v, const fm_match *at, fm_value *flat) {
    fm_flat_source source;
    if (!open_source(v, at, &source)) return false;
    *flat = *at->value;
    if (!source.at || (fm_is_container(flat) && !flat->length)) return true;
    return fm_flat_map(&v->self->style, v->self->on_collision, source, NULL, v->step, &v->budget, flat);
}

static bool flatten_in_place(visit *v, const fm_value *root, fm_matches matches) {
    fm_arena *arena = v->step->scope.arena;
    fm_edit *edits = FM_ARENA_ARRAY(arena, fm_edit, matches.count);
    for (size_t i = 0; i < matches.count; i++) {
        edits[i] = (fm_edit){.at = matches.items[i]};
        if (!flatten_value(v, matches.items[i], &edits[i].value)) return false;
    }
    v->record = fm_edit_apply(arena, root, edits, matches.count);
    return true;
}

static bool remove_source(visit *v, const fm_path *place, const fm_flat_source *source) {
    const fm_scope *scope = &v->step->scope;
    fm_matches matches = {0};
    if (!fm_path_select(place, scope, &v->record, &matches)) return false;
    fm_edit edit = {.at = matches.items[0], .remove = !source->exclusion};
    if (source->exclusion) edit.value = fm_exclusion_only(scope->arena, source->at->value, source->exclusion);
    v->record = fm_edit_apply(scope->arena, &v->record, &edit, 1);
    return true;
}

static bool add_to_target(visit *v, fm_flat_source source, bool is_source) {
    const flatten *self = v->self;
    const fm_scope *scope = &v->step->scope;
    const fm_value *map = fm_place_get(self->target, &v->record);
    const fm_value empty = fm_map_in_place_of(map);
    fm_flat_target target = {map, fm_path_text(self->target), is_source && map && map->kind == FM_MAP};
    if (!map || map->kind == FM_NULL) target.map = &empty;
    if (target.map->kind != FM_MAP)
        return fm_fail_at(scope->error, FM_E_WRONG_TYPE, target.path, "the target %s is %s, not a map",
                          target.path, fm_kind_phrase(target.map));
    source.omit_excluded = true;
    fm_value joined;
    return fm_flat_map(&self->style, self->on_collision, source, &target, v->step, &v->budget, &joined) &&
           fm_place_set(self->target, scope->arena, &v->record, joined, scope->error);
}

static bool flatten_to_target(visit *v, const fm_path *place, const fm_match *at) {
    const flatten *self = v->self;
    const fm_scope *scope = &v->step->scope;
    fm_flat_source source;
    if (!open_source(v, at, &source)) return false;
    if (!source.at) return true;
    const fm_value *target = fm_place_get(self->target, &v->record);
    if (self->missing_target == TARGET_ERROR && (!target || target->kind == FM_NULL))
        return fm_fail_at(scope->error, FM_E_MISSING_FIELD, fm_path_text(self->target),
                          "the target %s is missing%s", fm_path_text(self->target),
                          fm_path_hint(self->target, scope->arena, &v->record));
    if (!self->remove_source) return add_to_target(v, source, fm_places_equal(place, self->target));
    if (fm_place_contains(place, self->target) || fm_place_contains(self->target, place))
        return remove_source(v, place, &source) && add_to_target(v, source, false);
    /* Apart from each other, the source goes last: taking an item from a list could move the target. */
    return add_to_target(v, source, false) && remove_source(v, place, &source);
}

static bool flatten_source(visit *v, const fm_path *path) {
    const flatten *self = v->self;
    const fm_scope *scope = &v->step->scope;
    const fm_value root = v->record;
    bool in_place = !self->target || (self->remove_source && fm_places_equal(path, self->target));
    if (in_place && fm_path_is_place(path) && !fm_place_length(path))
        return flatten_value(v, &(fm_match){.value = &root}, &v->record);

    fm_matches matches = {0};
    if (!fm_path_select(path, scope, &root, &matches)) return false;
    if (matches.count)
        return in_place ? flatten_in_place(v, &root, matches) : flatten_to_target(v, path, matches.items[0]);
    if (self->missing == MISSING_PASS && !fm_check_spelling(scope, path, &root)) return false;
    if (self->missing == MISSING_PASS || fm_path_picks_from_empty(path, &root)) return true;
    return fm_fail_at(scope->error, FM_E_MISSING_FIELD, fm_path_text(path), "the source %s is missing%s",
                      fm_path_text(path), fm_path_hint(path, scope->arena, &root));
}

static bool apply(const void *config, fm_step *step) {
    const flatten *self = config;
    visit v = {self, step, *step->scope.record, (size_t)step->limits->message_size};
    for (size_t i = 0; i < self->sources.count; i++)
        if (!flatten_source(&v, self->sources.items[i])) return false;
    if (self->output_type == FM_OUTPUT_LIST && v.record.kind == FM_MAP)
        v.record = fm_map_values(step->scope.arena, &v.record);
    return fm_step_emit(step, &v.record);
}

const fm_stage_type fm_flatten_stage = {
    .name = "flatten",
    .summary = "Turns nested maps and lists into one flat map, naming each value by its path.",
    .details =
        "Values come out depth first, and their names are relative to the source. A source that is a "
        "scalar or null is left alone, and so is an empty one in place. A source such as `/items[*]` is "
        "not missing when the list is empty. A target that is no map is `wrong_type`.\n\n"
        "A null where an Avro schema has a record gives that record's fields, each null, so the columns "
        "are the same either way. A record that holds its own type is spelled out once. An Avro record "
        "that is flattened in place keeps its name.\n\n"
        "`flatten_when` is another name for `when`.",
    .example =
        {.options = "{separator: _, lists: separator}",
         .input = "{\"id\":7,\"customer\":{\"name\":\"Ada\"},\"lines\":[{\"sku\":\"A1\"},{\"sku\":\"B2\"}]}",
         .output = "{\"id\":7,\"customer_name\":\"Ada\",\"lines_0_sku\":\"A1\",\"lines_1_sku\":\"B2\"}"},
    .options = options,
    .config_size = sizeof(flatten),
    .prepare = prepare,
    .apply = apply,
    .only_moves = true,
};
