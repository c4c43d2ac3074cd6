/* A hash table on the heap, from bytes to a pointer. It borrows its keys. */
#pragma once

#include "core/base/str.h"

typedef struct {
    fm_str key;
    uint64_t hash;
    void *value; /* NULL in a free slot. */
} fm_table_slot;

/* Start from {0}. To visit the entries, walk the `capacity` slots. */
typedef struct {
    fm_table_slot *slots;
    size_t count, capacity;
} fm_table;

void *fm_table_get(const fm_table *table, fm_str key);
/* Adds or replaces; `value` is not NULL. */
void fm_table_put(fm_table *table, fm_str key, void *value);
/* Returns what was there, or NULL. */
void *fm_table_remove(fm_table *table, fm_str key);
/* Frees the slots, not the keys or values. */
void fm_table_free(fm_table *table);
