/* Which branch of a draft's slot takes a type or a scalar. Each function adds or widens one if it must. */
#pragma once

#include "core/codec/avro/derive_shape.h"

typedef struct {
    fm_slot *slot;
    /* The nearest above, or NULL. */
    const fm_shape *record;
    fm_shape_member *member;
} fm_site;

fm_shape *fm_branch_add(fm_shapes *shapes, fm_slot *slot, fm_shape *shape);
/* The branch that goes by a named type's name, or NULL. Adds none. */
fm_shape *fm_branch_by_name(const fm_slot *slot, const fm_type *type);
/* NULL if the slot has the type's base in another meaning: a union takes each base once. */
fm_shape *fm_branch_for_type(fm_shapes *shapes, fm_site at, const fm_type *type);
/* The same for a scalar that is not null. Sets `type` to the one that a new branch would have. */
fm_shape *fm_branch_for_scalar(fm_shapes *shapes, fm_site at, const fm_value *value, const fm_type **type);
/* Promotes a slot's only number, an int or a long, to the wider `base`. NULL if it has to stay. */
fm_shape *fm_branch_promote(fm_shapes *shapes, fm_site at, fm_base_type base);
