/* `pivot` and `to_map` look up the same paths for each item, and a path searches a map field by field. While
 * such a stage runs, its record's wide maps get an index, once the searches have cost more than that would.
 */
#pragma once

#include "core/base/table.h"
#include "core/record/value.h"

enum { FM_WIDE_FIELDS = 256 }; /* A narrower map is always searched. */

typedef struct fm_map_indexes {
    struct fm_map_indexes *outer;
    const fm_value *record, *copy;
    size_t searched, next_attempt; /* In fields. */
    fm_table by_fields;
    fm_arena arena;
} fm_map_indexes;

/* Serves this thread's searches until it ends, the last begun first. Until then the record's maps keep their
 * memory and their names. So does `copy`, which may be NULL: a map of the stage's own, whose values may
 * change, and behind which more fields may come and go. */
void fm_map_indexes_begin(fm_map_indexes *indexes, const fm_value *record, const fm_value *copy);
void fm_map_indexes_end(fm_map_indexes *indexes);

typedef struct fm_map_index fm_map_index;

/* For a wide map that is about to be searched. NULL if it has none, as yet. */
fm_map_index *fm_map_index_for(const fm_value *map);
/* How many of the map's first fields the index covers. The rest must be searched. */
size_t fm_map_index_length(const fm_map_index *index);
bool fm_map_index_find(fm_map_index *index, fm_str name, size_t *position);

typedef FM_VECTOR(size_t) fm_positions;

/* The positions of the names that pass the test, remembered for `text`. Every call has the same test. */
fm_positions fm_map_index_filter(fm_map_index *index, bool (*test)(fm_str text, fm_str name), fm_str text);
