/* Builds a map in an arena and finds repeated names, in constant time a field. */
#pragma once

#include "core/record/value.h"

typedef struct {
    fm_arena *arena;
    fm_field *fields;
    size_t count, capacity;
    uint32_t *slots; /* By hash; NULL while a linear search is cheaper. */
} fm_map_builder;

/* `expected` is a guess at the number of fields. */
fm_map_builder fm_map_builder_start(fm_arena *arena, size_t expected);
/* Makes room for this many fields in all. */
void fm_map_builder_reserve(fm_map_builder *builder, size_t count);
/* Appends the field and returns NULL; if the name is taken, changes nothing and returns its value,
 * which the caller may overwrite. The pointer lasts until the next addition. */
fm_value *fm_map_builder_add(fm_map_builder *builder, fm_str name, fm_value value);
fm_value *fm_map_builder_find(const fm_map_builder *builder, fm_str name);

/* Leaves the arena as it was. */
bool fm_names_are_distinct(fm_arena *scratch, const fm_field *fields, size_t count);

static inline fm_value fm_map_builder_finish(const fm_map_builder *builder) {
    return fm_map(builder->fields, builder->count);
}
