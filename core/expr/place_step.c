#include "core/expr/place_step.h"

#include "core/expr/map_index.h"
#include "core/record/shape.h"

enum { SEARCHED_FIELDS = 16 };

/* Where the name was last found in a map of this shape, or NULL. It is checked, for a step may be
 * short-lived. */
static uint32_t *likely_position(const fm_place_step *step, const fm_value *map) {
    uintptr_t shape = (uintptr_t)fm_shape_of(map);
    if (!shape) return NULL;
    uint32_t *position = fm_shape_plan(&step->index, shape);
    return position ? position : fm_shape_plan_add(&step->index, shape, sizeof *position);
}

/* Most names differ in their length or their first byte. */
static inline bool search(const fm_value *map, size_t start, fm_str name, size_t *position) {
    for (const fm_field *field = map->fields + start, *end = map->fields + map->length; field < end; field++)
        if (field->name.length == name.length && (!name.length || *field->name.data == *name.data) &&
            fm_str_equal(field->name, name)) {
            *position = (size_t)(field - map->fields);
            return true;
        }
    return false;
}

static __attribute__((noinline)) bool find_among_many(const fm_place_step *step, const fm_value *map,
                                                      size_t *position) {
    uint32_t *likely = likely_position(step, map);
    if (likely && fm_str_equal(map->fields[*likely].name, step->name)) {
        *position = *likely;
        return true;
    }
    fm_map_index *index = map->length >= FM_WIDE_FIELDS ? fm_map_index_for(map) : NULL;
    if (index && fm_map_index_find(index, step->name, position)) return true;
    if (!search(map, index ? fm_map_index_length(index) : 0, step->name, position)) return false;
    if (likely) *likely = (uint32_t)*position;
    return true;
}

bool fm_place_step_find(const fm_place_step *step, const fm_value *value, size_t *position) {
    if (value->kind == FM_MAP && step->name.data)
        return value->length > SEARCHED_FIELDS ? find_among_many(step, value, position)
                                               : value->length && search(value, 0, step->name, position);
    if (value->kind != FM_LIST || !step->is_index) return false;
    int64_t index = step->index < 0 ? step->index + value->length : step->index;
    if (index < 0 || index >= value->length) return false;
    *position = (size_t)index;
    return true;
}
