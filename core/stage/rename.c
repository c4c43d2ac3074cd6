#include "core/expr/marks.h"
#include "core/record/map_builder.h"
#include "core/stage/path_map.h"
#include "core/stage/places.h"

typedef struct {
    fm_path_map fields; /* To places. */
} renaming;

/* One field on its way, in one record. */
typedef struct {
    const fm_path *from, *to;
    fm_value value;
    bool waits; /* It was found and has no new place yet. */
} move;

static void parse_fields(fm_loader *loader, const fm_node *node, void *target) {
    static const fm_path_map_form form = {
        .key = {.name = "fields", .type = FM_OPTION_PLACE},
        .value = {.name = "fields", .type = FM_OPTION_PLACE, .is_target = true},
        .value_size = sizeof(const fm_path *),
        .sample = "{old_name: new_name}"};
    fm_path_map_parse(loader, &form, node, target);
}

static const fm_option options[] = {
    {.name = "fields",
     .type = FM_OPTION_CUSTOM,
     .offset = offsetof(renaming, fields),
     .required = true,
     .parse = parse_fields,
     .json_schema =
         "{\"type\":\"object\",\"minProperties\":1,\"additionalProperties\":{\"type\":\"string\"}}",
     .help = "A map from each old path to its new path."},
    {0}};

static void prepare(void *config, fm_loader *loader, const fm_node *node) {
    const fm_path_map *fields = &((const renaming *)config)->fields;
    const fm_path *const *targets = fields->values;
    for (size_t i = 0; i < fields->count; i++)
        if (!fm_place_length(fields->paths[i]) || !fm_place_length(targets[i]))
            fm_mistake(loader, &fm_node_at(node, "fields")->keys[i],
                       "the record itself has no name; use set to wrap or replace it");
}

static bool fail_taken(const fm_scope *scope, const move *blocked) {
    return fm_fail_at(scope->error, FM_E_COLLISION, fm_path_text(blocked->to),
                      "cannot rename %s: %s is taken", fm_path_text(blocked->from),
                      fm_path_text(blocked->to));
}

static bool detach(const fm_scope *scope, const fm_mark *mark, bool is_moving, fm_value *value);

/* Hands a child that moves, without what moves out of it, to its move. */
static bool detach_child(const fm_scope *scope, const fm_mark *mark, bool parent_is_moving, fm_value *child) {
    move *own = mark->note;
    if (!detach(scope, mark, parent_is_moving || own, child)) return false;
    if (own) own->value = *child;
    return true;
}

static bool detach_items(const fm_scope *scope, const fm_mark *mark, bool is_moving, fm_value *list) {
    fm_value *items = FM_ARENA_ARRAY(scope->arena, fm_value, list->length);
    uint32_t count = 0;
    for (size_t i = 0; i < list->length; i++) {
        items[count] = list->items[i];
        if (!detach_child(scope, &mark->children[i], is_moving, &items[count])) return false;
        if (!mark->children[i].note) count++;
    }
    list->items = items;
    list->length = count;
    return true;
}

/* Of two fields with one name, one was renamed. */
static const move *renamed_to(const fm_mark *mark, size_t count, fm_str name) {
    const move *found = NULL;
    for (size_t i = 0; i < count; i++) {
        const move *own = mark->children[i].note;
        if (own && !own->waits && fm_str_equal(fm_place_name(own->to), name)) found = own;
    }
    assert(found);
    return found;
}

static bool detach_fields(const fm_scope *scope, const fm_mark *mark, bool is_moving, fm_value *map) {
    fm_map_builder rest = fm_map_builder_start(scope->arena, map->length);
    for (size_t i = 0; i < map->length; i++) {
        fm_field field = map->fields[i];
        move *own = mark->children[i].note;
        if (!detach_child(scope, &mark->children[i], is_moving, &field.value)) return false;
        if (own) {
            field.name = fm_place_name(own->to);
            own->waits = is_moving || !field.name.data || !fm_places_are_siblings(own->from, own->to);
            if (own->waits) continue;
        }
        if (fm_map_builder_add(&rest, field.name, field.value))
            return fail_taken(scope, renamed_to(mark, map->length, field.name));
    }
    const fm_type *type = map->type;
    *map = fm_map_builder_finish(&rest);
    map->type = type;
    return true;
}

/* Takes out the marked values below this one, but renames those that stay under their parent. */
static bool detach(const fm_scope *scope, const fm_mark *mark, bool is_moving, fm_value *value) {
    if (!mark->children) return true;
    return value->kind == FM_LIST ? detach_items(scope, mark, is_moving, value)
                                  : detach_fields(scope, mark, is_moving, value);
}

static bool apply(const void *config, fm_step *step) {
    const fm_path_map *fields = &((const renaming *)config)->fields;
    const fm_path *const *targets = fields->values;
    const fm_scope *scope = &step->scope;
    move *moves = FM_ARENA_ARRAY(scope->arena, move, fields->count);
    fm_mark root = {0};
    for (size_t i = 0; i < fields->count; i++) {
        const fm_path *from = fields->paths[i];
        const fm_value *value = scope->record;
        fm_mark *mark =
            fm_mark_steps(scope->arena, &root, &value, fm_place_steps(from), fm_place_length(from));
        moves[i] = (move){from, targets[i], *value, .waits = mark != NULL};
        if (mark)
            mark->note = &moves[i];
        else if (!fm_check_spelling(scope, from, scope->record))
            return false;
    }
    fm_value record = *scope->record;
    if (!detach(scope, &root, false, &record)) return false;
    for (const move *next = moves; next < moves + fields->count; next++) {
        if (!next->waits) continue;
        if (fm_place_get(next->to, &record)) return fail_taken(scope, next);
        if (!fm_place_set(next->to, scope->arena, &record, next->value, scope->error)) return false;
    }
    return fm_step_emit(step, &record);
}

const fm_stage_type fm_rename_stage = {
    .name = "rename",
    .summary = "Renames or moves fields.",
    .details =
        "All old paths are looked up before anything moves, so two fields can swap names. A field that "
        "stays under its parent keeps its place; any other goes last under its new parent. A missing "
        "field is skipped, unless the record has it under another spelling, as `/a.b` for `/a/b`: that is "
        "`missing_field`. A new path that is taken is `collision`.",
    .example = {.options = "{fields: {uid: user_id, /source/lsn: /lsn}}",
                .input = "{\"uid\":7,\"source\":{\"db\":\"shop\",\"lsn\":5}}",
                .output = "{\"user_id\":7,\"source\":{\"db\":\"shop\"},\"lsn\":5}"},
    .options = options,
    .config_size = sizeof(renaming),
    .prepare = prepare,
    .apply = apply,
    .only_moves = true,
};
