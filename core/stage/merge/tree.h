/* Values that a group owns and changes in place. They are ordinary fm_values to a reader, but each
 * container has room to grow and, if it is large, an index. Space is never given back singly: the owner
 * moves what is still in use to a fresh tree. */
#pragma once

#include "core/record/value.h"

/* Start from {0}, or set `arena` for a tree that need not outlast it, and borrows its text. */
typedef struct {
    fm_arena *arena;
    struct fm_tree_chunk *chunk;
    uint64_t bytes : 62; /* On the heap, with the allocator's overhead. */
    bool grows_fast : 1; /* It takes FM_TREE_CHUNK_BYTES or more at a time. */
    bool adopts : 1;     /* For now, the values that it is given are its own already, and need no copy. */
} fm_tree;

enum {
    FM_ALLOCATION_OVERHEAD = 16,
    FM_TREE_CHUNK_BYTES = 1000, /* About the most that malloc keeps at hand for a thread. */
    FM_NARROW_FIELDS = 32,      /* A wider map has an index. */
};

/* Which member a value came from, counted from 1, where that must be known. */
typedef uint32_t fm_writer;
enum { FM_NO_WRITER = 0 };

void fm_tree_free(fm_tree *tree);

/* For building a value by hand. */
void *fm_tree_alloc_text(fm_tree *tree, size_t bytes);
/* Gives a container of known kind and length room for `capacity` children. Fill them in, then finish it. */
void *fm_tree_start(fm_tree *tree, fm_value *container, size_t capacity);
void fm_tree_finish(fm_tree *tree, const fm_value *container);

/* With a writer, every container in the copy records one for each of its children. */
fm_value fm_tree_copy(fm_tree *tree, const fm_value *value, fm_writer writer);
/* Copies a value of another tree, with its writers and its room to grow. */
fm_value fm_tree_move(fm_tree *tree, const fm_value *held);

/* `held`, `list` and `map` below belong to the tree. Pointers to children last until the container grows. */
void fm_tree_replace(fm_tree *tree, fm_value *held, const fm_value *value, fm_writer writer);
void fm_tree_append(fm_tree *tree, fm_value *list, const fm_value *item, fm_writer writer);
/* The map must lack the name. */
void fm_tree_add_field(fm_tree *tree, fm_value *map, const fm_field *field, fm_writer writer);
/* NULL if the container records none. */
fm_writer *fm_tree_writer(const fm_value *held, size_t position);

/* Most names that differ do so in their length or their first byte. */
static inline bool fm_names_equal(fm_str a, fm_str b) {
    return a.length == b.length &&
           (!a.length || (a.data[0] == b.data[0] && !memcmp(a.data, b.data, a.length)));
}

/* These give a position, or the container's length if there is none. */
size_t fm_tree_find_field(const fm_value *map, fm_str name);

/* How the items of a list are told apart. It must be the same in every search of one list. */
typedef struct {
    const void *context;
    /* NULL for an item that equals no other. */
    const fm_value *(*of)(const void *context, const fm_value *item);
} fm_identity;

/* The first item whose identity equals `wanted`. */
size_t fm_tree_find_item(fm_tree *tree, fm_arena *scratch, const fm_value *list, fm_identity identity,
                         const fm_value *wanted);
