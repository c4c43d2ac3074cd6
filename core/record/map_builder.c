#include "core/record/map_builder.h"

#include "core/base/hash.h"

enum { LINEAR_FIELDS = 16 };

/* A slot's low bits are a position plus one. The rest are from the name's hash, so that a search seldom has
 * to fetch another name, which in a wide map is not in the processor's cache. */
static uint32_t position_bits(const fm_map_builder *builder) {
    return (uint32_t)(2 * builder->capacity - 1);
}

static uint32_t tag_of(const fm_map_builder *builder, uint64_t hash) {
    return (uint32_t)(hash >> 32) & ~position_bits(builder);
}

static fm_field *field_in(const fm_map_builder *builder, uint32_t slot) {
    return &builder->fields[(slot & position_bits(builder)) - 1];
}

static inline uint32_t *slot_for(const fm_map_builder *builder, fm_str name, uint64_t hash) {
    uint32_t mask = position_bits(builder), tag = tag_of(builder, hash);
    for (size_t at = hash;; at++) {
        uint32_t *slot = &builder->slots[at & mask];
        if (!*slot || ((*slot & ~mask) == tag && fm_str_equal(field_in(builder, *slot)->name, name)))
            return slot;
    }
}

/* Enters the first `count` fields, and stops with false at a name that repeats. Their slots are fetched
 * ahead. */
static bool fill_slots(fm_map_builder *builder) {
    enum { AHEAD = 16 };
    uint64_t hashes[AHEAD];
    builder->slots = fm_arena_zeroed(builder->arena, 2 * builder->capacity * sizeof *builder->slots);
    for (size_t first = 0; first < builder->count; first += AHEAD) {
        size_t count = FM_MIN(builder->count - first, (size_t)AHEAD);
        for (size_t i = 0; i < count; i++) {
            hashes[i] = fm_hash(builder->fields[first + i].name);
            __builtin_prefetch(&builder->slots[hashes[i] & position_bits(builder)]);
        }
        for (size_t i = 0; i < count; i++) {
            uint32_t *slot = slot_for(builder, builder->fields[first + i].name, hashes[i]);
            if (*slot) return false;
            *slot = tag_of(builder, hashes[i]) | (uint32_t)(first + i + 1);
        }
    }
    return true;
}

/* `capacity` is a power of two. */
static void make_room(fm_map_builder *builder, size_t capacity) {
    builder->fields = fm_arena_enlarge(builder->arena, builder->fields, builder->count * sizeof(fm_field),
                                       capacity * sizeof(fm_field));
    builder->capacity = capacity;
    if (capacity > LINEAR_FIELDS) fill_slots(builder);
}

static size_t capacity_for(size_t count) {
    size_t capacity = 4;
    while (capacity < count)
        capacity *= 2;
    return capacity;
}

bool fm_names_are_distinct(fm_arena *scratch, const fm_field *fields, size_t count) {
    fm_arena_mark mark = fm_arena_save(scratch);
    bool are_distinct =
        fill_slots(&(fm_map_builder){scratch, (fm_field *)fields, count, capacity_for(count), NULL});
    fm_arena_rewind(scratch, mark);
    return are_distinct;
}

fm_map_builder fm_map_builder_start(fm_arena *arena, size_t expected) {
    fm_map_builder builder = {.arena = arena};
    make_room(&builder, capacity_for(expected));
    return builder;
}

void fm_map_builder_reserve(fm_map_builder *builder, size_t count) {
    if (count > builder->capacity) make_room(builder, capacity_for(count));
}

fm_value *fm_map_builder_find(const fm_map_builder *builder, fm_str name) {
    if (builder->slots) {
        uint32_t slot = *slot_for(builder, name, fm_hash(name));
        return slot ? &field_in(builder, slot)->value : NULL;
    }
    for (size_t i = 0; i < builder->count; i++)
        if (fm_str_equal(builder->fields[i].name, name)) return &builder->fields[i].value;
    return NULL;
}

fm_value *fm_map_builder_add(fm_map_builder *builder, fm_str name, fm_value value) {
    if (builder->count == builder->capacity) make_room(builder, 2 * builder->capacity);
    if (builder->slots) {
        uint64_t hash = fm_hash(name);
        uint32_t *slot = slot_for(builder, name, hash);
        if (*slot) return &field_in(builder, *slot)->value;
        *slot = tag_of(builder, hash) | ((uint32_t)builder->count + 1);
    } else {
        fm_value *taken = fm_map_builder_find(builder, name);
        if (taken) return taken;
    }
    builder->fields[builder->count++] = (fm_field){name, value};
    return NULL;
}
