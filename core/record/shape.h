/* A shape is a map's names, in order. Streams have few shapes and many records, so a stage or codec can
 * decide once for a shape and then only move values. A shape is a hint: a map without one gives the same
 * results.
 *
 * Shapes and what was decided for them live in a cache that belongs to the thread, and that may be emptied
 * between two messages. What outlives a message takes its own copy of the names, and has no shape. */
#pragma once

#include "core/record/value.h"

enum {
    FM_SHAPE_CACHE_BYTES = 4 << 20,
    FM_SHAPE_MAX_FIELDS = 1024,
    FM_NAME_MARKS = 4,
    FM_NAME_PADDING = 32, /* The bytes that may be read after a cached name. */
};

/* A cached name needs no escape in JSON, and lies between its punctuation there: ,"name": */
typedef struct {
    size_t count;
    fm_str names[];
} fm_map_shape;

static inline fm_str fm_punctuated(fm_str cached_name) {
    return (fm_str){cached_name.data - 2, cached_name.length + FM_NAME_MARKS};
}

/* NULL if the map was built without one. */
static inline const fm_map_shape *fm_shape_of(const fm_value *map) {
    return map->shaped ? ((const fm_map_shape *const *)map->fields)[-1] : NULL;
}

/* Room for the fields of a map that is `shaped`. Fill in cached names: those of `shape`, unless it is NULL.
 */
static inline fm_field *fm_shaped_fields(fm_arena *arena, const fm_map_shape *shape, size_t count) {
    const fm_map_shape **header = fm_arena_alloc(arena, sizeof(void *) + count * sizeof(fm_field));
    *header = shape;
    return (fm_field *)(header + 1);
}

static inline fm_value fm_shaped_map(const fm_field *fields, size_t count) {
    return (fm_value){
        .kind = FM_MAP, .plain = true, .shaped = true, .length = (uint32_t)count, .fields = fields};
}

/* The shape with the names of these fields. NULL if there are none or too many, if one repeats or needs an
 * escape, or if the cache is full. */
const fm_map_shape *fm_shape_intern(const fm_field *fields, size_t count);
/* The same, but NULL too unless the names were seen lately: names that are ids would only fill the cache. */
const fm_map_shape *fm_shape_if_recurring(const fm_field *fields, size_t count);

/* The shape that a map was built with, or else the one that its names have if they recur. */
static inline const fm_map_shape *fm_shape_find(const fm_value *map) {
    const fm_map_shape *shape = fm_shape_of(map);
    return shape ? shape : fm_shape_if_recurring(map->fields, map->length);
}

/* The shape of fields whose names `owner` always makes from those of `map` in the same way. May be NULL. */
const fm_map_shape *fm_shape_derived(const void *owner, const fm_value *map, const fm_field *fields,
                                     size_t count);
/* A copy of the fields that has this shape, which must be that of their names. */
fm_value fm_shape_apply(fm_arena *arena, const fm_map_shape *shape, const fm_field *fields);

/* What `owner`, such as a stage's config, decided for `key`, such as a shape; or NULL. An owner must last as
 * long as the thread's chains, or lie in the cache. */
void *fm_shape_plan(const void *owner, uintptr_t key);
/* Zeroed room for a plan that is not there yet, or NULL if the cache is full. */
void *fm_shape_plan_add(const void *owner, uintptr_t key, size_t size);
/* The cached name that is `prefix` and then `rest`. Only for a plan that was just added. */
fm_str fm_shape_cache_name(fm_str prefix, fm_str rest);
/* Whether a plan of this size would be added. */
bool fm_shape_cache_has_room(size_t size);
/* A step of a cheap hash that is no secret. */
static inline uint64_t fm_shape_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 29;
}

/* Whether the hash was given for a recent message too, or often for this one. It may err either way. */
bool fm_shape_cache_recurs(uint64_t hash);

/* Never 0, and never the same for two threads. A pointer into the cache is good while this stays the same. */
uint64_t fm_shape_cache_epoch(void);
/* Call these two only while the thread holds no shaped map. The first empties a cache that has long been
 * full. */
void fm_shape_cache_end_message(void);
void fm_shape_cache_free(void);
/* For this thread, in place of the defaults: its size, and for how many messages it stays full. */
void fm_shape_cache_set_limits(size_t bytes, size_t full_messages);
