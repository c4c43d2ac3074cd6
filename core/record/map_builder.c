#include "core/record/map_builder.h"

#include "core/base/hash.h"

enum { LINEAR_FIELDS = 16 };

static uint32_t *slot_for(const fm_map_builder *builder, fm_str name) {
    for (size_t at = fm_hash(name);; at++) {
        uint32_t *slot = &builder->slots[at & (2 * builder->capacity - 1)];
        if (!*slot || fm_str_equal(builder->fields[*slot - 1].name, name)) return slot;
    }
}

/* `capacity` is a power of two. */
static void make_room(fm_map_builder *builder, size_t capacity) {
    builder->fields = fm_arena_enlarge(builder->arena, builder->fields, builder->count * sizeof(fm_field),
                                       capacity * sizeof(fm_field));
    builder->capacity = capacity;
    if (capacity <= LINEAR_FIELDS) return;
    builder->slots = fm_arena_zeroed(builder->arena, 2 * capacity * sizeof *builder->slots);
    for (uint32_t i = 0; i < builder->count; i++)
        *slot_for(builder, builder->fields[i].name) = i + 1;
}

fm_map_builder fm_map_builder_start(fm_arena *arena, size_t expected) {
    fm_map_builder builder = {.arena = arena};
    size_t capacity = 4;
    while (capacity < expected)
        capacity *= 2;
    make_room(&builder, capacity);
    return builder;
}

fm_value *fm_map_builder_find(const fm_map_builder *builder, fm_str name) {
    if (builder->slots) {
        uint32_t position = *slot_for(builder, name);
        return position ? &builder->fields[position - 1].value : NULL;
    }
    for (size_t i = 0; i < builder->count; i++)
        if (fm_str_equal(builder->fields[i].name, name)) return &builder->fields[i].value;
    return NULL;
}

fm_value *fm_map_builder_add(fm_map_builder *builder, fm_str name, fm_value value) {
    if (builder->count == builder->capacity) make_room(builder, 2 * builder->capacity);
    if (builder->slots) {
        uint32_t *slot = slot_for(builder, name);
        if (*slot) return &builder->fields[*slot - 1].value;
        *slot = (uint32_t)builder->count + 1;
    } else {
        fm_value *taken = fm_map_builder_find(builder, name);
        if (taken) return taken;
    }
    builder->fields[builder->count++] = (fm_field){name, value};
    return NULL;
}
