#include "core/expr/place.h"

#include <inttypes.h>

#include "core/expr/spell.h"
#include "core/expr/syntax.h"
#include "core/record/shape.h"
#include "core/record/type.h"

bool fm_path_is_place(const fm_path *path) {
    return path->place != NULL;
}

size_t fm_place_length(const fm_path *place) {
    return place->steps.count;
}

const fm_place_step *fm_place_steps(const fm_path *place) {
    return place->place;
}

static bool steps_meet(const fm_place_step *a, const fm_place_step *b) {
    return (a->name.data && b->name.data && fm_str_equal(a->name, b->name)) ||
           (a->is_index && b->is_index && a->index == b->index);
}

bool fm_place_contains(const fm_path *outer, const fm_path *inner) {
    if (outer->steps.count > inner->steps.count) return false;
    for (size_t i = 0; i < outer->steps.count; i++)
        if (!steps_meet(&outer->place[i], &inner->place[i])) return false;
    return true;
}

const fm_value *fm_place_get(const fm_path *place, const fm_value *root) {
    for (size_t i = 0, position; i < place->steps.count; i++) {
        if (!fm_place_step_find(&place->place[i], root, &position)) return NULL;
        root = fm_child(root, position);
    }
    return root;
}

bool fm_path_picks_from_empty(const fm_path *path, const fm_value *root) {
    for (size_t i = 0, position; i < path->steps.count && !path->place; i++) {
        const fm_path_step *step = &path->steps.items[i];
        if (step->kind != FM_STEP_CHILD || step->any_depth) return fm_is_container(root) && !root->length;
        if (!fm_place_step_find(&step->child, root, &position)) break;
        root = fm_child(root, position);
    }
    return false;
}

static bool refuse_parent(const fm_path *place, size_t depth, const fm_value *parent, fm_arena *arena,
                          fm_error *error) {
    fm_path prefix = *place;
    prefix.steps.count = depth;
    const char *where = depth ? fm_path_spell(arena, &prefix) : "the record";
    const fm_place_step *step = &place->place[depth];
    if (parent->kind == FM_LIST && step->is_index)
        return fm_fail_at(error, FM_E_WRONG_TYPE, place->text,
                          "cannot write %s: %s is a list with no item %" PRId64, place->text, where,
                          step->index);
    return fm_fail_at(error, FM_E_WRONG_TYPE, place->text, "cannot write %s: %s is %s, not %s", place->text,
                      where, parent->kind == FM_NULL ? "missing or null" : fm_kind_phrase(parent),
                      step->name.data ? "a map" : "a list");
}

/* These two point `container` to a copy of its children, and return the one to write. */

static fm_value *open_child(fm_arena *arena, fm_value *container, size_t position) {
    if (container->kind == FM_LIST) {
        size_t size = container->length * sizeof(fm_value);
        fm_value *items = fm_arena_enlarge(arena, container->items, size, size);
        container->items = items;
        return &items[position];
    }
    size_t size = container->length * sizeof(fm_field);
    fm_field *fields = container->shaped ? fm_shaped_fields(arena, fm_shape_of(container), container->length)
                                         : fm_arena_alloc(arena, size);
    memcpy(fields, container->fields, size);
    container->fields = fields;
    container->flat = false;
    return &fields[position].value;
}

static fm_value *open_new_field(fm_arena *arena, fm_value *container, const fm_place_step *step) {
    if (container->kind == FM_NULL) *container = fm_map_in_place_of(container);
    size_t size = container->length * sizeof(fm_field);
    fm_field *fields = fm_arena_enlarge(arena, container->fields, size, size + sizeof(fm_field));
    fields[container->length] = (fm_field){step->name, fm_null()};
    const fm_map_shape *shape = fm_shape_derived(step, container, fields, container->length + 1);
    container->fields = shape ? fm_shape_apply(arena, shape, fields).fields : fields;
    container->hints = 0;
    container->plain = container->shaped = shape != NULL;
    return (fm_value *)&container->fields[container->length++].value;
}

bool fm_place_set(const fm_path *place, fm_arena *arena, fm_value *root, fm_value value, fm_error *error) {
    fm_value changed = *root, *at = &changed;
    for (size_t i = 0, position; i < place->steps.count; i++) {
        const fm_place_step *step = &place->place[i];
        if (fm_place_step_find(step, at, &position))
            at = open_child(arena, at, position);
        else if (step->name.data && (at->kind == FM_MAP || at->kind == FM_NULL))
            at = open_new_field(arena, at, step);
        else
            return refuse_parent(place, i, at, arena, error);
    }
    value.branches = at->branches; /* They go with the name. */
    *at = value;
    *root = changed;
    return true;
}

static void own_fields(fm_place_writer *writer, fm_arena *arena) {
    fm_value *map = &writer->record;
    if (writer->own && writer->own == map->fields) return;
    writer->own = fm_shaped_fields(arena, fm_shape_of(map), map->length + writer->writes_left);
    if (map->length) memcpy(writer->own, map->fields, map->length * sizeof(fm_field));
    map->fields = writer->own;
}

static size_t append_field(fm_place_writer *writer, const fm_place_step *step) {
    fm_value *map = &writer->record;
    writer->own[map->length] = (fm_field){step->name, fm_null()};
    const fm_map_shape *shape = fm_shape_derived(step, map, writer->own, map->length + 1);
    if (shape) {
        ((const fm_map_shape **)writer->own)[-1] = shape;
        writer->own[map->length].name = shape->names[map->length];
    } else {
        map->hints = 0;
    }
    return map->length++;
}

/* Looks only into short lists. */
static bool may_hold_a_map(const fm_value *value) {
    enum { SHORT_LIST = 16 };
    if (value->kind != FM_LIST || value->length > SHORT_LIST) return fm_is_container(value);
    for (size_t i = 0; i < value->length; i++)
        if (fm_is_container(&value->items[i])) return true;
    return false;
}

bool fm_place_write(fm_place_writer *writer, const fm_path *place, fm_arena *arena, fm_value value,
                    fm_error *error) {
    assert(writer->writes_left);
    const fm_place_step *step = place->place;
    /* A container may hold the record as it is now, which must then stay so. */
    if (place->steps.count != 1 || !step->name.data || writer->record.kind != FM_MAP ||
        may_hold_a_map(&value)) {
        writer->own = NULL;
        writer->writes_left--;
        return fm_place_set(place, arena, &writer->record, value, error);
    }
    size_t position;
    bool exists = fm_place_step_find(step, &writer->record, &position);
    own_fields(writer, arena);
    writer->writes_left--;
    fm_value *at = &writer->own[exists ? position : append_field(writer, step)].value;
    uint16_t branches = at->branches;
    *at = value;
    at->branches = branches;
    return true;
}
