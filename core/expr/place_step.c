#include "core/expr/place_step.h"

#include "core/expr/map_index.h"

bool fm_place_step_find(const fm_place_step *step, const fm_value *value, size_t *position) {
    if (value->kind == FM_MAP && step->name.data) {
        fm_map_index *index = value->length >= FM_WIDE_FIELDS ? fm_map_index_for(value) : NULL;
        if (index && fm_map_index_find(index, step->name, position)) return true;
        for (size_t i = index ? fm_map_index_length(index) : 0; i < value->length; i++) {
            if (!fm_str_equal(value->fields[i].name, step->name)) continue;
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
