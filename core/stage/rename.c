#include "core/expr/marks.h"
#include "core/record/map_builder.h"
#include "core/stage/path_map.h"
#include "core/stage/places.h"

typedef struct {
    fm_path_map fields; /* To places. */
    const fm_expression *names;
    fm_paths source;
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
     .parse = parse_fields,
     .json_schema =
         "{\"type\":\"object\",\"minProperties\":1,\"additionalProperties\":{\"type\":\"string\"}}",
     .help = "A map from each old path to its new path."},
    {.name = "names",
     .type = FM_OPTION_EXPRESSION,
     .offset = offsetof(renaming, names),
     .help = "In place of `fields`: gives each field's new name, with `.` standing for its old one."},
    {.name = "source",
     .type = FM_OPTION_PATHS,
     .offset = offsetof(renaming, source),
     .shown_default = "the record",
     .help = "The maps whose fields `names` renames. `[/, //*]` is every map at any depth."},
    {0}};

static void prepare(void *config, fm_loader *loader, const fm_node *node) {
    const renaming *self = config;
    const fm_path_map *fields = &self->fields;
    if (!fields->count && !self->names)
        fm_mistake(loader, node, "'fields' is required, or 'names' such as toLowerCase(.)");
    else if (fields->count && self->names)
        fm_mistake(loader, fm_node_at(node, "names"), "give 'fields' or 'names', not both");
    else if (fields->count && self->source.count)
        fm_mistake(loader, fm_node_at(node, "source"),
                   "'source' goes with 'names'; in 'fields', write whole paths");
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

static bool move_fields(const fm_path_map *fields, fm_step *step) {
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

/* `map` is the value at `at`, whose own names are still the old ones. */
static bool compute_names(fm_run *run, const fm_expression *names, const fm_match *at, fm_value *map) {
    const fm_scope *scope = run->scope;
    fm_map_builder renamed = fm_map_builder_start(scope->arena, map->length);
    for (size_t i = 0; i < map->length; i++) {
        fm_value old = fm_string(map->fields[i].name), name;
        fm_match field = {&old, at, i};
        if (!fm_expression_value_in(names, run, &field, &name)) return false;
        bool is_text = name.kind == FM_STRING || name.kind == FM_NUMBER;
        if (is_text && !fm_map_builder_add(&renamed, fm_text(&name), map->fields[i].value)) continue;
        const char *path = fm_match_text(scope->arena, &field);
        return is_text
                   ? fm_fail_at(scope->error, FM_E_COLLISION, path, "cannot rename %s: '%.*s' is taken", path,
                                FM_STR_ARG(fm_text(&name)))
                   : fm_fail_at(scope->error, FM_E_WRONG_TYPE, path,
                                "cannot rename %s: 'names' gives %s, not text", path, fm_kind_phrase(&name));
    }
    fm_value result = fm_map_builder_finish(&renamed);
    result.type = map->type;
    result.branches = map->branches;
    *map = result;
    return true;
}

/* From the inside out, since one selected map may hold another. A mark's note is its match. */
static bool rename_marked(fm_run *run, const fm_expression *names, const fm_mark *mark, fm_value *value) {
    if (mark->children && value->kind == FM_LIST) {
        size_t size = value->length * sizeof(fm_value);
        fm_value *items = fm_arena_enlarge(run->scope->arena, value->items, size, size);
        value->items = items;
        for (size_t i = 0; i < value->length; i++)
            if (!rename_marked(run, names, &mark->children[i], &items[i])) return false;
    } else if (mark->children) {
        size_t size = value->length * sizeof(fm_field);
        fm_field *fields = fm_arena_enlarge(run->scope->arena, value->fields, size, size);
        value->fields = fields;
        value->shaped = false;
        for (size_t i = 0; i < value->length; i++)
            if (!rename_marked(run, names, &mark->children[i], &fields[i].value)) return false;
    }
    return !mark->note || compute_names(run, names, mark->note, value);
}

/* What is no map is a mistake only where the path names that one value. */
static bool mark_map(const fm_scope *scope, const fm_match *at, bool is_named, fm_mark *root) {
    if (at->value->kind == FM_MAP) {
        fm_mark_match(scope->arena, root, at)->note = (void *)at;
    } else if (is_named && at->value->kind != FM_NULL) {
        const char *path = fm_match_text(scope->arena, at);
        return fm_fail_at(scope->error, FM_E_WRONG_TYPE, path,
                          "cannot rename the fields of %s: it is %s, not a map",
                          at->parent ? path : "the record", fm_kind_phrase(at->value));
    }
    return true;
}

static bool rename_by_rule(const renaming *self, fm_step *step) {
    const fm_scope *scope = &step->scope;
    fm_match whole = {.value = scope->record};
    fm_mark root = {0};
    if (!fm_check_spellings(scope, self->names)) return false;
    if (!self->source.count && !mark_map(scope, &whole, true, &root)) return false;
    for (size_t i = 0; i < self->source.count; i++) {
        const fm_path *source = self->source.items[i];
        fm_matches matches = {0};
        if (!fm_select_checked(scope, source, &matches)) return false;
        for (size_t j = 0; j < matches.count; j++)
            if (!mark_map(scope, matches.items[j], fm_path_is_place(source), &root)) return false;
    }
    fm_value record = *scope->record;
    fm_run run = fm_run_start(scope);
    run.has_many_matches = true;
    return rename_marked(&run, self->names, &root, &record) && fm_step_emit(step, &record);
}

static bool apply(const void *config, fm_step *step) {
    const renaming *self = config;
    return self->names ? rename_by_rule(self, step) : move_fields(&self->fields, step);
}

const fm_stage_type fm_rename_stage = {
    .name = "rename",
    .summary = "Renames or moves fields.",
    .details =
        "All old paths are looked up before anything moves, so two fields can swap names. A field that "
        "stays under its parent keeps its place; any other goes last under its new parent. A missing "
        "field is skipped, unless the record has it under another spelling, as `/a.b` for `/a/b`: that is "
        "`missing_field`. A new path that is taken is `collision`.\n\n"
        "`{names: toLowerCase(.)}` renames every field of the record by one rule, and keeps their order. Two "
        "fields that get one name are `collision`, "
        "and a name that is neither text nor a number is `wrong_type`. So is a `source` that names one "
        "value, if that is neither a map nor null.",
    .example = {.options = "{fields: {uid: user_id, /source/lsn: /lsn}}",
                .input = "{\"uid\":7,\"source\":{\"db\":\"shop\",\"lsn\":5}}",
                .output = "{\"user_id\":7,\"source\":{\"db\":\"shop\"},\"lsn\":5}"},
    .options = options,
    .config_size = sizeof(renaming),
    .prepare = prepare,
    .apply = apply,
    .only_moves = true,
};
