/* Walks a source depth first, and names each value by its path. */
#pragma once

#include "core/stage/flatten/exclusion.h"
#include "core/stage/flatten/style.h"
#include "core/stage/stage.h"

typedef struct {
    const fm_match *at; /* A container, or an absent record. */
    const fm_mark *exclusion;
    bool omit_excluded; /* Otherwise they stay whole. */
    bool trace;         /* Whether to give each value's origin. */
} fm_flat_source;

/* Named values, depth first. Names may repeat. */
typedef struct {
    fm_field *fields;
    const fm_match **origins; /* If traced. */
    size_t count;
    bool distinct; /* If true, it is certain that no name repeats. */
    fm_value head; /* The hints that a map of these fields has. */
} fm_flat_fields;

/* Takes the names' bytes from `*budget`. Fails with limit_exceeded as soon as that is spent. */
bool fm_flat_walk(const fm_flat_style *style, const fm_flat_source *source, const fm_step *step,
                  size_t *budget, fm_flat_fields *flat);
