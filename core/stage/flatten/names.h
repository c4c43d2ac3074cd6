/* The flat names of a container's children, kept in the shape cache for one place in the source. */
#pragma once

#include "core/record/shape.h"
#include "core/stage/flatten/style.h"

enum {
    FM_INDEX_BYTES = 12, /* [4294967295] */
    FM_SHORT_LIST = 8,
};

typedef struct fm_flat_names fm_flat_names;

typedef struct {
    fm_str text;
    /* For the container that was last entered here, and its fm_flat_names_key. */
    fm_flat_names *inner;
    uintptr_t key;
} fm_flat_name;

struct fm_flat_names {
    size_t prefix_length; /* What the names have in common: the container's own, and any separator. */
    size_t parts;
    bool may_be_shared; /* See fm_flat_may_share_names. */
    fm_flat_name names[];
};

/* A map's shape, or a size that lists of about this length share. 0 if its names are not to be cached. */
static inline uintptr_t fm_flat_names_key(const fm_value *container) {
    if (container->kind == FM_MAP) return (uintptr_t)fm_shape_find(container);
    size_t size = FM_SHORT_LIST;
    while (size < container->length)
        size *= 4;
    return size <= FM_SHAPE_MAX_FIELDS ? size : 0;
}

/* The same where that takes no search and the container is not empty, else 0. */
static inline uintptr_t fm_flat_names_quick_key(const fm_value *container) {
    if (container->kind == FM_MAP) return (uintptr_t)fm_shape_of(container);
    return container->kind == FM_LIST && container->length - 1 < FM_SHORT_LIST ? FM_SHORT_LIST : 0;
}

/* Adds them as the plan of `owner`: the container's own name among its parent's, or the style at the source,
 * where `parent` is NULL. NULL if the cache is full. */
fm_flat_names *fm_flat_names_add(const fm_flat_style *style, const fm_flat_names *parent, const void *owner,
                                 const fm_value *container, uintptr_t key);

fm_str fm_flat_index_part(const fm_flat_style *style, size_t index, char room[FM_INDEX_BYTES]);
/* Whether a name inside the container at `key` of `parent` could also come from one of its siblings. */
bool fm_flat_may_share_names(const fm_flat_style *style, const fm_value *parent, fm_str key);
