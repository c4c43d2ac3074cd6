/* How a draft grows: by a record's values, and by types where there are no values to go by. */
#include <inttypes.h>

#include "core/codec/avro/derive_shape.h"
#include "core/codec/avro/encode.h"
#include "core/codec/avro/type_text.h"

/* Each level is four in the schema's JSON, and Java's parsers stop at 1,000. */
enum { MOST_LEVELS = 200, LONGEST_INHERITED_NAME = 200 };

/* Where a slot is. The root has no parent. */
typedef struct place {
    const struct place *parent;
    fm_slot *slot;
    fm_str step; /* In the record's path. */
    /* The nearest record and member above, after which a new record is named. */
    const fm_shape *record;
    const fm_member *member;
    size_t level;
} place;

static place member_place(const place *parent, const fm_shape *record, fm_member *member) {
    return (place){parent, &member->slot, member->source, record, member, parent->level + 1};
}

static place element_place(const place *parent, fm_shape *container) {
    return (place){parent,         &container->element, FM_STR("*"),
                   parent->record, parent->member,      parent->level + 1};
}

static fm_str path_of(fm_arena *arena, const place *at) {
    if (!at->parent) return FM_STR("/");
    fm_str above = at->parent->parent ? path_of(arena, at->parent) : FM_STR("");
    return fm_arena_printf(arena, "%.*s/%.*s", FM_STR_ARG(above), FM_STR_ARG(fm_utf8_prefix(at->step, 200)));
}

/* Numbers go from narrow to wide, since some readers take the first branch that a value can be promoted
 * to. The first branch stays, as a default belongs to it. */
static fm_shape *add_branch(fm_avro_draft *draft, fm_slot *slot, fm_shape *shape) {
    size_t position = slot->count;
    for (size_t i = slot->count; shape->type.base >= FM_TYPE_INT && i-- > 1;) {
        fm_base_type other = slot->items[i]->type.base;
        if (other > shape->type.base && other <= FM_TYPE_DOUBLE) position = i;
    }
    fm_slot_insert(draft, slot, position, shape);
    return shape;
}

static bool is_alike(const fm_shape *shape, const fm_type *type) {
    const fm_type *own = &shape->type;
    return own->base == type->base && own->logical == type->logical &&
           (own->logical != FM_LOGICAL_DECIMAL || own->scale == type->scale) &&
           (own->base != FM_TYPE_FIXED || own->count == type->count);
}

static fm_shape *find_namesake(const fm_slot *slot, const fm_type *type) {
    for (size_t i = 0; i < slot->count; i++) {
        fm_shape *shape = slot->items[i];
        if (is_alike(shape, type) && fm_avro_are_namesakes(&shape->type, type)) return shape;
    }
    return NULL;
}

static fm_shape *named_branch(fm_avro_draft *draft, fm_slot *slot, const fm_type *type) {
    fm_shape *shape = find_namesake(slot, type);
    if (shape) return shape;
    for (size_t i = 0; i < slot->count; i++)
        if (is_alike(slot->items[i], type) && fm_avro_stands_in(&slot->items[i]->type, type))
            return slot->items[i];
    shape = fm_shape_named(draft, type->name);
    return add_branch(draft, slot, shape && is_alike(shape, type) ? shape : fm_shape_new(draft, type));
}

/* NULL if the slot has the type's base in another meaning: a union takes each base once. */
static fm_shape *branch_for(fm_avro_draft *draft, fm_slot *slot, const fm_type *type) {
    fm_shape *shape =
        fm_avro_is_named(type) ? named_branch(draft, slot, type) : fm_slot_find(slot, type->base);
    if (!shape) return add_branch(draft, slot, fm_shape_new(draft, type));
    if (!is_alike(shape, type)) return NULL;
    if (type->precision > shape->type.precision) {
        fm_draft_touch(draft, &shape->type.precision, sizeof shape->type.precision);
        shape->type.precision = type->precision;
    }
    return shape;
}

/* For a map that is no Avro map. `type` is the record that it was read as, or NULL. */
static fm_shape *record_branch(fm_avro_draft *draft, const place *at, const fm_type *type) {
    fm_shape *first = fm_slot_find(at->slot, FM_TYPE_RECORD);
    if (type && at->parent) {
        bool made_up = first && fm_avro_is_made_up(&first->type);
        return made_up && !find_namesake(at->slot, type) ? first : named_branch(draft, at->slot, type);
    }
    if (first) return first;
    fm_type unnamed = {.base = FM_TYPE_RECORD, .name = FM_STR(FM_DERIVED_NAME)};
    if (at->record) {
        fm_str above = at->record->type.name;
        unnamed.name =
            fm_arena_printf(&draft->arena, "%.*s_%.*s",
                            FM_STR_ARG(above.length > LONGEST_INHERITED_NAME ? unnamed.name : above),
                            FM_STR_ARG(at->member->name));
    }
    return add_branch(draft, at->slot, fm_shape_new(draft, &unnamed));
}

static bool is_full(const fm_avro_draft *draft) {
    return draft->member_count >= (uint64_t)draft->settings.limits->schema_fields;
}

static fm_member *new_member(fm_avro_draft *draft, fm_shape *record, fm_str source) {
    fm_member *member = fm_member_new(draft, record, source);
    fm_member_make_optional(draft, record, member);
    return member;
}

/* Joining a type never fails: what clashes or passes a limit is left out, as no value needs it yet. */
typedef struct {
    fm_avro_draft *draft;
    bool is_rival;
    fm_table visited; /* Pairs of a shape and a type, since records may contain themselves. */
    fm_arena scratch;
} joining;

static void join_type(joining *join, const place *at, const fm_type *type);

static bool first_visit(joining *join, fm_shape *shape, const fm_type *type) {
    const void *pair[] = {shape, type};
    fm_str key = {(const char *)pair, sizeof pair};
    if (fm_table_get(&join->visited, key)) return false;
    fm_table_put(&join->visited, fm_arena_copy(&join->scratch, key), shape);
    return true;
}

static void join_members(joining *join, const place *at, fm_shape *record, const fm_type *type) {
    fm_avro_draft *draft = join->draft;
    for (size_t i = 0; i < type->count; i++) {
        const fm_type_field *field = &type->fields[i];
        fm_str original = join->is_rival ? fm_avro_original_name(type, i) : (fm_str){0};
        fm_str source = original.data ? original : field->name;
        fm_member *member = fm_member_from(draft, record, source);
        if (!member) {
            if (!join->is_rival && is_full(draft)) continue;
            member = new_member(draft, record, source);
            fm_member_name(draft, record, member, field->name);
        }
        place below = member_place(at, record, member);
        join_type(join, &below, field->type);
        /* The rival gave this name to another field, and a registry compares types by name. */
        fm_member *holder = join->is_rival ? fm_member_named(draft, record, field->name) : NULL;
        if (holder && holder != member) {
            below = member_place(at, record, holder);
            join_type(join, &below, field->type);
        }
    }
}

static void join_type(joining *join, const place *at, const fm_type *type) {
    if (type->base == FM_TYPE_UNION) {
        for (size_t i = 0; i < type->count; i++)
            join_type(join, at, type->branches[i]);
        return;
    }
    if (at->level > MOST_LEVELS) return;
    fm_shape *shape = branch_for(join->draft, at->slot, type);
    if (!shape) return;
    if (type->base == FM_TYPE_ENUM) fm_shape_add_symbols(join->draft, shape, type);
    if (type->base == FM_TYPE_RECORD && first_visit(join, shape, type)) join_members(join, at, shape, type);
    if (type->base == FM_TYPE_ARRAY || type->base == FM_TYPE_MAP) {
        place below = element_place(at, shape);
        join_type(join, &below, type->element);
    }
}

static void join_whole(fm_avro_draft *draft, const place *at, const fm_type *type, bool is_rival) {
    joining join = {.draft = draft, .is_rival = is_rival};
    join_type(&join, at, type);
    fm_table_free(&join.visited);
    fm_arena_free(&join.scratch);
}

void fm_avro_draft_join(fm_avro_draft *draft, const fm_avro_schema *rival) {
    join_whole(draft, &(place){.slot = &draft->root}, fm_avro_schema_type(rival), true);
}

/* A null or an empty container says what it could have held, which serves until a value comes. */
static void take_hint(fm_avro_draft *draft, const place *at, const fm_type *type) {
    const fm_slot *slot = at->slot;
    bool unknown = slot->count == 0 || (slot->count == 1 && slot->items[0]->type.base == FM_TYPE_NULL);
    if (type && unknown) join_whole(draft, at, type, false);
}

static bool add_value(fm_avro_draft *draft, const place *at, const fm_value *value, fm_error *error);

static fm_str describe(fm_arena *arena, const fm_type *type) {
    if (type->logical == FM_LOGICAL_DECIMAL)
        return fm_arena_printf(arena, "decimal of scale %d", type->scale);
    return fm_str_of(type->logical ? fm_avro_logical_name(type->logical) : fm_avro_base_name(type->base));
}

static bool add_scalar(fm_avro_draft *draft, const place *at, const fm_value *value, fm_error *error) {
    const fm_type *type =
        value->kind == FM_NULL ? fm_type_primitive(FM_TYPE_NULL) : fm_avro_exact_type(value);
    fm_shape *shape = branch_for(draft, at->slot, type);
    if (!shape) {
        fm_arena *arena = &draft->arena;
        return fm_fail(error, FM_E_SCHEMA_MISMATCH,
                       "%s is of type %s, which cannot share an Avro union with the schema's %s; cast it",
                       path_of(arena, at).data, describe(arena, type).data,
                       describe(arena, &fm_slot_find(at->slot, type->base)->type).data);
    }
    if (type->base == FM_TYPE_ENUM && !fm_shape_has_symbol(draft, shape, fm_text(value)))
        fm_shape_add_symbols(draft, shape, type);
    if (value->kind == FM_NULL) take_hint(draft, at, value->type);
    return true;
}

static bool add_elements(fm_avro_draft *draft, const place *at, const fm_value *value, fm_error *error) {
    fm_type container = {.base = value->kind == FM_LIST ? FM_TYPE_ARRAY : FM_TYPE_MAP};
    fm_shape *shape = branch_for(draft, at->slot, &container);
    assert(shape); /* Arrays and maps have no logical types to clash. */
    place below = element_place(at, shape);
    if (!value->length && value->type) take_hint(draft, &below, value->type->element);
    for (size_t i = 0; i < value->length; i++)
        if (!add_value(draft, &below, fm_child(value, i), error)) return false;
    return true;
}

/* Most records have their fields in the schema's order. */
static fm_member *member_for(fm_avro_draft *draft, const fm_shape *record, const fm_value *map, size_t i) {
    fm_str name = map->fields[i].name;
    fm_member *guess = i < record->members.count ? record->members.items[i] : NULL;
    return guess && fm_str_equal(guess->source, name) ? guess : fm_member_from(draft, record, name);
}

static bool add_members(fm_avro_draft *draft, fm_shape *record, const fm_value *map, fm_error *error) {
    size_t known = record->members.count;
    for (size_t i = 0; i < map->length; i++) {
        if (member_for(draft, record, map, i)) continue;
        fm_str name = map->fields[i].name;
        if (is_full(draft))
            return fm_fail(error, FM_E_LIMIT_EXCEEDED,
                           "the derived schema would have more than %" PRId64
                           " fields (limits.schema_fields) with '%.*s'",
                           draft->settings.limits->schema_fields, FM_STR_ARG(fm_utf8_prefix(name, 200)));
        fm_member *member = new_member(draft, record, name);
        /* A name that is legal as it stands goes first, so that it stays as it is. */
        if (fm_str_equal(fm_avro_legal_name(&draft->arena, name), name))
            fm_member_name(draft, record, member, name);
    }
    for (size_t i = known; i < record->members.count; i++) {
        fm_member *member = record->members.items[i];
        if (!member->name.data) fm_member_name(draft, record, member, member->source);
    }
    return true;
}

/* Only a schema from elsewhere has fields without a default. */
static void relax_absent_members(fm_avro_draft *draft, fm_shape *record, const fm_value *map) {
    fm_table present = {0};
    for (size_t i = 0; i < map->length; i++)
        fm_table_put(&present, map->fields[i].name, record);
    for (size_t i = 0; i < record->members.count; i++) {
        fm_member *member = record->members.items[i];
        if (member->required && !fm_table_get(&present, member->source))
            fm_member_make_optional(draft, record, member);
    }
    fm_table_free(&present);
}

static bool add_record(fm_avro_draft *draft, const place *at, const fm_value *map, fm_error *error) {
    bool typed = map->type && map->type->base == FM_TYPE_RECORD;
    fm_shape *record = record_branch(draft, at, typed ? map->type : NULL);
    if (!add_members(draft, record, map, error)) return false;
    if (record->required_count) relax_absent_members(draft, record, map);
    for (size_t i = 0; i < map->length; i++) {
        place below = member_place(at, record, member_for(draft, record, map, i));
        if (!add_value(draft, &below, &map->fields[i].value, error)) return false;
    }
    return true;
}

static bool goes_to_avro_map(const place *at, const fm_value *map) {
    if (map->type) return map->type->base == FM_TYPE_MAP;
    return fm_slot_find(at->slot, FM_TYPE_MAP) && !fm_slot_find(at->slot, FM_TYPE_RECORD);
}

static bool add_value(fm_avro_draft *draft, const place *at, const fm_value *value, fm_error *error) {
    if (!fm_is_container(value)) return add_scalar(draft, at, value, error);
    if (at->level >= MOST_LEVELS)
        return fm_fail(error, FM_E_LIMIT_EXCEEDED,
                       "a derived schema nests at most %d deep; flatten the record", MOST_LEVELS);
    if (value->kind == FM_LIST || goes_to_avro_map(at, value)) return add_elements(draft, at, value, error);
    return add_record(draft, at, value, error);
}

bool fm_avro_draft_add(fm_avro_draft *draft, const fm_value *record, fm_error *error) {
    fm_arena_mark mark = fm_arena_save(&draft->arena);
    draft->edits.count = 0;
    if (add_value(draft, &(place){.slot = &draft->root}, record, error)) return true;
    fm_draft_undo(draft);
    fm_arena_rewind(&draft->arena, mark);
    return false;
}
