#include "core/expr/map_index.h"

#include "core/record/map_builder.h"

enum { FIRST_ATTEMPT = 64 * FM_WIDE_FIELDS };

struct fm_map_index {
    fm_value map;
    fm_map_builder names;   /* Filled at the first search. Each value's `length` is its position. */
    fm_map_builder filters; /* From a text to a list whose `items` is an fm_positions. */
};

static _Thread_local fm_map_indexes *innermost;

void fm_map_indexes_begin(fm_map_indexes *indexes, const fm_value *record, const fm_value *copy) {
    *indexes = (fm_map_indexes){innermost, record, copy, .next_attempt = FIRST_ATTEMPT};
    innermost = indexes;
}

void fm_map_indexes_end(fm_map_indexes *indexes) {
    innermost = indexes->outer;
    if (!indexes->by_fields.count) return;
    fm_table_free(&indexes->by_fields);
    fm_arena_free(&indexes->arena);
}

static fm_str key_of(const fm_value *map) {
    return (fm_str){(const char *)&map->fields, sizeof map->fields};
}

static fm_map_index *find_index(const fm_value *map) {
    for (const fm_map_indexes *indexes = innermost; indexes; indexes = indexes->outer) {
        fm_map_index *index = fm_table_get(&indexes->by_fields, key_of(map));
        if (index && index->map.length <= map->length) return index;
    }
    return NULL;
}

static void add_if_wide(fm_map_indexes *indexes, const fm_value *value) {
    if (value->kind != FM_MAP || value->length < FM_WIDE_FIELDS || find_index(value)) return;
    fm_map_index *index = FM_ARENA_NEW(&indexes->arena, fm_map_index);
    index->map = *value;
    index->filters = fm_map_builder_start(&indexes->arena, 0);
    fm_table_put(&indexes->by_fields, key_of(&index->map), index);
}

/* Only the record's own maps last long enough to be known by their address. False once `visits` are spent. */
static bool add_all(fm_map_indexes *indexes, const fm_value *value, size_t *visits) {
    add_if_wide(indexes, value);
    for (size_t i = 0; fm_is_container(value) && i < value->length; i++)
        if (!(*visits)-- || !add_all(indexes, fm_child(value, i), visits)) return false;
    return true;
}

fm_map_index *fm_map_index_for(const fm_value *map) {
    fm_map_index *index = find_index(map);
    for (fm_map_indexes *indexes = innermost; indexes && !index; indexes = indexes->outer) {
        indexes->searched += map->length;
        /* Hashing a name costs about as much as comparing eight. */
        size_t visits = indexes->searched / 8;
        if (indexes->searched < indexes->next_attempt || visits < map->length) continue;
        if (indexes->copy) add_if_wide(indexes, indexes->copy);
        indexes->next_attempt = add_all(indexes, indexes->record, &visits) ? SIZE_MAX : 2 * indexes->searched;
    }
    return index;
}

size_t fm_map_index_length(const fm_map_index *index) {
    return index->map.length;
}

bool fm_map_index_find(fm_map_index *index, fm_str name, size_t *position) {
    if (!index->names.count) {
        index->names = fm_map_builder_start(index->filters.arena, index->map.length);
        for (uint32_t i = 0; i < index->map.length; i++)
            fm_map_builder_add(&index->names, index->map.fields[i].name, (fm_value){.length = i});
    }
    const fm_value *found = fm_map_builder_find(&index->names, name);
    if (found) *position = found->length;
    return found != NULL;
}

fm_positions fm_map_index_filter(fm_map_index *index, bool (*test)(fm_str text, fm_str name), fm_str text) {
    const fm_value *known = fm_map_builder_find(&index->filters, text);
    if (known) return *(const fm_positions *)known->items;
    fm_arena *arena = index->filters.arena;
    fm_positions *passed = FM_ARENA_NEW(arena, fm_positions);
    for (size_t i = 0; i < index->map.length; i++)
        if (test(text, index->map.fields[i].name)) FM_ARENA_PUSH(arena, *passed, i);
    fm_map_builder_add(&index->filters, fm_arena_copy(arena, text), fm_list((const fm_value *)passed, 0));
    return *passed;
}
