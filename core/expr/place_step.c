#include "core/expr/place_step.h"

#include "core/expr/map_index.h"
#include "core/record/shape.h"

enum { SEARCHED_FIELDS = 12 };

/* Where the name was last found in a map of this shape, or NULL. It is checked, for a step may be
 * short-lived. */
static uint32_t *likely_position(const fm_place_step *step, const fm_value *map) {
    uintptr_t shape = map->length > SEARCHED_FIELDS ? (uintptr_t)fm_shape_of(map) : 0;
    if (!shape) return NULL;
    uint32_t *position = fm_shape_plan(&step->index, shape);
    return position ? position : fm_shape_plan_add(&step->index, shape, sizeof *position);
}

bool fm_place_step_find(const fm_place_step *step, const fm_value *value, size_t *position) {
    if (value->kind == FM_MAP && step->name.data) {
        uint32_t *likely = likely_position(step, value);
        if (likely && fm_str_equal(value->fields[*likely].name, step->name)) {
            *position = *likely;
            return true;
        }
        fm_map_index *index = value->length >= FM_WIDE_FIELDS ? fm_map_index_for(value) : NULL;
        if (index && fm_map_index_find(index, step->name, position)) return true;
        for (size_t i = index ? fm_map_index_length(index) : 0; i < value->length; i++) {
            if (!fm_str_equal(value->fields[i].name, step->name)) continue;
            if (likely) *likely = (uint32_t)i;
            *position = i;
            return true;
        }
    }
    if (value->kind != FM_LIST || !step->is_index) return false;
    int64_t index = step->index < 0 ? step->index + value->length : step->index;
    if (index < 0 || index >= value->length) return false;
    *position = (size_t)index;
    return true;
}
