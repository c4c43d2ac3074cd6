#include "core/record/shape.h"

#include <stdatomic.h>

#include "core/record/map_builder.h"

enum {
    SLOTS = 1 << 14,
    SIGHTINGS = 1 << 12,
    PROBES = 16, /* The hashes are cheap and no secret, so a search is cut short. */
    /* Filling the cache takes milliseconds, which this many messages do not notice. */
    FULL_MESSAGES = 250000,
    /* After so many new sets of names in a row, none are looked at for so many messages. */
    MISSES_BEFORE_PAUSE = 512,
    PAUSE_MESSAGES = 1024,
    SIGHTINGS_IN_ONE_MESSAGE = 16,
};

typedef struct {
    const void *owner;
    uintptr_t key;
    void *plan;
} slot;

typedef struct {
    uint32_t hash;
    uint16_t message, count;
} sighting;

typedef struct {
    slot slots[SLOTS];
    sighting sightings[SIGHTINGS];
} tables;

static _Thread_local struct {
    tables *tables;
    fm_arena arena;
    uint64_t epoch;
    uint16_t message; /* Its number, which wraps around. */
    size_t bytes, plans, misses, paused_for;
    size_t full_for; /* Messages, counting the one in which it first refused something. */
} cache;

static _Thread_local struct { size_t bytes, full_messages; } limits = {FM_SHAPE_CACHE_BYTES, FULL_MESSAGES};

static const char SHAPES; /* The owner of the shapes themselves, whose keys are their hashes. */

static tables *open_tables(void) {
    if (!cache.tables) cache.tables = FM_NEW(tables);
    return cache.tables;
}

/* The key's slot, or a free one for it, or NULL. */
static inline slot *slot_for(tables *in, const void *owner, uintptr_t key) {
    size_t first = fm_shape_mix((uintptr_t)owner * 31, key) >> 40;
    for (size_t i = first; i < first + PROBES; i++) {
        slot *at = &in->slots[i % SLOTS];
        if ((at->owner == owner && at->key == key) || !at->owner) return at;
    }
    return NULL;
}

void *fm_shape_plan(const void *owner, uintptr_t key) {
    const slot *found = cache.tables ? slot_for(cache.tables, owner, key) : NULL;
    return found ? found->plan : NULL;
}

bool fm_shape_cache_has_room(size_t size) {
    if (size > limits.bytes / 8) return false;
    if (!cache.full_for && (cache.bytes + size > limits.bytes || cache.plans == SLOTS / 2))
        cache.full_for = 1;
    return !cache.full_for;
}

void *fm_shape_plan_add(const void *owner, uintptr_t key, size_t size) {
    slot *vacant = fm_shape_cache_has_room(size) ? slot_for(open_tables(), owner, key) : NULL;
    if (!vacant) return NULL;
    cache.bytes += size;
    cache.plans++;
    *vacant = (slot){owner, key, fm_arena_zeroed(&cache.arena, size)};
    return vacant->plan;
}

fm_str fm_shape_cache_name(fm_str prefix, fm_str rest) {
    size_t length = prefix.length + rest.length, size = length + FM_NAME_MARKS + FM_NAME_PADDING;
    char *name = mempcpy(fm_arena_zeroed(&cache.arena, size), ",\"", 2);
    cache.bytes += size;
    if (prefix.length) memcpy(name, prefix.data, prefix.length);
    if (rest.length) memcpy(name + prefix.length, rest.data, rest.length);
    name[length] = '"';
    name[length + 1] = ':';
    return (fm_str){name, length};
}

bool fm_shape_cache_recurs(uint64_t hash) {
    sighting *seen = &open_tables()->sightings[(hash >> 32) % SIGHTINGS];
    if (seen->hash == (uint32_t)hash)
        return seen->message != cache.message || ++seen->count >= SIGHTINGS_IN_ONE_MESSAGE;
    *seen = (sighting){(uint32_t)hash, cache.message, 1};
    return false;
}

static inline uint64_t load(const char *at, size_t bytes) {
    uint64_t word = 0;
    memcpy(&word, at, bytes);
    return word;
}

static uint64_t hash_names(const fm_field *fields, size_t count) {
    uint64_t hash = count;
    for (const fm_field *field = fields; field < fields + count; field++) {
        const char *at = field->name.data;
        size_t length = field->name.length;
        uint64_t last = 0;
        if (length >= 8) {
            for (size_t i = 0; i < length - 8; i += 8)
                hash = fm_shape_mix(hash, load(at + i, 8));
            last = load(at + length - 8, 8);
        } else if (length >= 4) {
            last = load(at, 4) << 32 | load(at + length - 4, 4);
        } else if (length) {
            last = load(at, 1) << 16 | load(at + length / 2, 1) << 8 | load(at + length - 1, 1);
        }
        hash = fm_shape_mix(hash + length, last);
    }
    return hash;
}

static bool has_names(const fm_map_shape *shape, const fm_field *fields, size_t count) {
    if (shape->count != count) return false;
    for (size_t i = 0; i < count; i++)
        if (!fm_str_equal(shape->names[i], fields[i].name)) return false;
    return true;
}

static bool is_plain(fm_str name) {
    for (size_t i = 0; i < name.length; i++)
        if ((unsigned char)name.data[i] < ' ' || name.data[i] == '"' || name.data[i] == '\\') return false;
    return true;
}

static bool are_plain_and_distinct(const fm_field *fields, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!is_plain(fields[i].name)) return false;
    return fm_names_are_distinct(&cache.arena, fields, count);
}

/* Names that cannot have a shape get one without fields, so that they are judged only once. */
static const fm_map_shape *add_shape(uint64_t hash, const fm_field *fields, size_t count) {
    size_t name_bytes = 0;
    for (size_t i = 0; i < count; i++)
        name_bytes += fields[i].name.length;
    if (!fm_shape_cache_has_room(name_bytes)) return NULL;
    if (!are_plain_and_distinct(fields, count)) count = 0;
    fm_map_shape *shape = fm_shape_plan_add(&SHAPES, hash, sizeof *shape + count * sizeof(fm_str));
    if (!shape || !count) return NULL;
    shape->count = count;
    for (size_t i = 0; i < count; i++)
        shape->names[i] = fm_shape_cache_name(FM_STR(""), fields[i].name);
    return shape;
}

static inline const fm_map_shape *find_shape(const fm_field *fields, size_t count, bool must_recur) {
    if (!count || count > FM_SHAPE_MAX_FIELDS) return NULL;
    uint64_t hash = hash_names(fields, count);
    const fm_map_shape *shape = fm_shape_plan(&SHAPES, hash);
    if (shape) return has_names(shape, fields, count) ? shape : NULL;
    return !must_recur || fm_shape_cache_recurs(hash) ? add_shape(hash, fields, count) : NULL;
}

const fm_map_shape *fm_shape_intern(const fm_field *fields, size_t count) {
    return find_shape(fields, count, false);
}

const fm_map_shape *fm_shape_if_recurring(const fm_field *fields, size_t count) {
    if (cache.paused_for) return NULL;
    const fm_map_shape *shape = find_shape(fields, count, true);
    cache.misses = shape ? 0 : cache.misses + (count > 0);
    if (cache.misses >= MISSES_BEFORE_PAUSE) {
        cache.misses = 0;
        cache.paused_for = PAUSE_MESSAGES;
    }
    return shape;
}

const fm_map_shape *fm_shape_derived(const void *owner, const fm_value *map, const fm_field *fields,
                                     size_t count) {
    uintptr_t from = (uintptr_t)fm_shape_of(map);
    if (!from) return NULL;
    const fm_map_shape **derived = fm_shape_plan(owner, from);
    if (!derived && (derived = fm_shape_plan_add(owner, from, sizeof(void *))))
        *derived = fm_shape_intern(fields, count);
    return derived ? *derived : NULL;
}

fm_value fm_shape_apply(fm_arena *arena, const fm_map_shape *shape, const fm_field *fields) {
    fm_field *copy = fm_shaped_fields(arena, shape, shape->count);
    for (size_t i = 0; i < shape->count; i++) {
        copy[i].name = shape->names[i];
        copy[i].value = fields[i].value;
    }
    return fm_shaped_map(copy, shape->count);
}

uint64_t fm_shape_cache_epoch(void) {
    static atomic_uint_fast64_t epochs;
    if (!cache.epoch) cache.epoch = ++epochs;
    return cache.epoch;
}

void fm_shape_cache_end_message(void) {
    cache.message++;
    if (cache.paused_for) cache.paused_for--;
    if (cache.full_for && cache.full_for++ > limits.full_messages) fm_shape_cache_free();
}

void fm_shape_cache_free(void) {
    free(cache.tables);
    fm_arena_free(&cache.arena);
    memset(&cache, 0, sizeof cache);
}

void fm_shape_cache_set_limits(size_t bytes, size_t full_messages) {
    limits.bytes = bytes;
    limits.full_messages = full_messages;
}
