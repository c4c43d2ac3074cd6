#include "core/codec/json/json.h"
#include "core/expr/map_index.h"
#include "core/record/map_builder.h"
#include "core/stage/places.h"

typedef struct {
    const fm_path *field;
    const fm_expression *key, *value;
    fm_on_collision on_collision;
} to_map;

static const fm_option options[] = {
    {.name = "field",
     .type = FM_OPTION_PATH,
     .offset = offsetof(to_map, field),
     .required = true,
     .help = "The list of pairs. The path may have wildcards."},
    {.name = "key",
     .type = FM_OPTION_EXPRESSION,
     .offset = offsetof(to_map, key),
     .fallback = "./key",
     .help = "An expression for each field's name. In it, `.` is the list item."},
    {.name = "value",
     .type = FM_OPTION_EXPRESSION,
     .offset = offsetof(to_map, value),
     .fallback = "./value",
     .help = "An expression for each field's value. In it, `.` is the list item."},
    {.name = "on_collision",
     .type = FM_OPTION_CHOICE,
     .offset = offsetof(to_map, on_collision),
     .choices = FM_COLLISION_CHOICES,
     .fallback = "error",
     .help =
         "For two items with one key: fail with `collision`, `override` the earlier value in its place, or "
         "`discard` the later one."},
    {0}};

static bool name_of(const to_map *self, fm_run *run, const fm_match *item, fm_str *name) {
    const fm_scope *scope = run->scope;
    fm_value key;
    if (!fm_expression_value_in(self->key, run, item, &key)) return false;
    if (key.kind == FM_NULL)
        return fm_fail_at(scope->error, FM_E_MISSING_FIELD, fm_match_text(scope->arena, item),
                          "%s has no key: %s is missing or null", fm_match_text(scope->arena, item),
                          fm_expression_text(self->key));
    if (fm_is_container(&key))
        return fm_fail_at(scope->error, FM_E_WRONG_TYPE, fm_match_text(scope->arena, item),
                          "the key of %s is %s, which cannot name a field", fm_match_text(scope->arena, item),
                          fm_kind_phrase(&key));
    *name = key.kind == FM_BOOL ? fm_json_text(scope->arena, &key) : fm_text(&key);
    return true;
}

static bool fail_collision(const fm_scope *scope, const fm_match *item, const fm_map_builder *map,
                           fm_str name) {
    /* Each earlier item made one field, so their positions agree. */
    fm_match first = {.parent = item->parent};
    while (!fm_str_equal(map->fields[first.position].name, name))
        first.position++;
    first.value = fm_child(item->parent->value, first.position);
    return fm_fail_at(scope->error, FM_E_COLLISION, fm_match_text(scope->arena, item),
                      "%s and %s both have the key '%.*s'; see on_collision",
                      fm_match_text(scope->arena, &first), fm_match_text(scope->arena, item),
                      FM_STR_ARG(name));
}

static bool convert(const void *config, fm_step *step, const fm_match *at, fm_value *list) {
    const to_map *self = config;
    const fm_scope *scope = &step->scope;
    if (list->kind == FM_NULL) {
        *list = fm_null(); /* It no longer stands for an absent list. */
        return true;
    }
    if (list->kind != FM_LIST)
        return fm_fail_at(scope->error, FM_E_WRONG_TYPE, fm_match_text(scope->arena, at),
                          "%s is %s, not a list of pairs", fm_match_text(scope->arena, at),
                          fm_kind_phrase(list));
    fm_map_builder map = fm_map_builder_start(scope->arena, list->length);
    fm_run run = fm_run_start(scope);
    run.has_many_matches = true;
    for (size_t i = 0; i < list->length; i++) {
        fm_match *item = FM_ARENA_NEW(scope->arena, fm_match);
        *item = (fm_match){&list->items[i], at, i};
        fm_str name;
        fm_value value;
        if (!name_of(self, &run, item, &name) || !fm_expression_value_in(self->value, &run, item, &value))
            return false;
        fm_value *taken = fm_map_builder_add(&map, name, value);
        if (taken && self->on_collision == FM_COLLISION_ERROR) return fail_collision(scope, item, &map, name);
        if (taken && self->on_collision == FM_COLLISION_OVERRIDE) *taken = value;
    }
    *list = fm_map_builder_finish(&map);
    return true;
}

static bool apply(const void *config, fm_step *step) {
    const to_map *self = config;
    fm_edits edits = {0};
    fm_map_indexes indexes;
    fm_map_indexes_begin(&indexes, step->scope.record, NULL);
    bool converted = fm_plan_replacements(step, self->field, convert, self, &edits);
    fm_map_indexes_end(&indexes);
    return converted && fm_step_emit(step, fm_edited_record(step, &edits));
}

const fm_stage_type fm_to_map_stage = {
    .name = "to_map",
    .summary = "Turns a list of pairs, such as tags or OTLP attributes, into a map.",
    .details =
        "A missing or null field stays; anything else that is no list is `wrong_type`. A key that is a "
        "number or a boolean becomes its text. An item with no key is `missing_field`, and one with no "
        "value gives null.",
    .example = {.options = "{field: /tags, key: ./Key, value: ./Value}",
                .input = "{\"tags\":[{\"Key\":\"env\",\"Value\":\"prod\"},{\"Key\":\"tier\",\"Value\":2}]}",
                .output = "{\"tags\":{\"env\":\"prod\",\"tier\":2}}"},
    .options = options,
    .config_size = sizeof(to_map),
    .apply = apply,
    .only_moves = true,
};
