/* How nested records get their names back after `flatten`. A flat map keeps its record's type, which declares
 * the types below it. Where that is a union of several records, each value below notes which one it was in.
 *
 * A value's `branches` has one digit for each such union, the outermost lowest. A digit counts the union's
 * records and maps from 1, and 0 is unknown. Sixteen bits hold ten unions of two. */
#pragma once

#include "core/record/type.h"

/* The map's type if it is a record, or the record that a null stands for. A map that a stage builds from
 * the fields of `value` keeps it. */
const fm_type *fm_record_type(const fm_value *value);

/* What a container's type declares for a child, or NULL. A record is searched from `likely` on. */
const fm_type *fm_declared_type(const fm_type *container, fm_str name, size_t likely);

typedef struct {
    unsigned digit, radix; /* The radix is 1 where there is no choice. */
} fm_branch;

/* The branch of `declared` that a map of type `own` is in. */
fm_branch fm_branch_of(const fm_type *declared, const fm_type *own);
/* The reverse: the record or map, or NULL if it is unknown. */
const fm_type *fm_branch_type(const fm_type *declared, unsigned digit);
/* The array among the declared branches, or NULL. */
const fm_type *fm_branch_array(const fm_type *declared);

/* Adds the digit of a union that lies outside those noted so far, which are forgotten if there is no room. */
static inline void fm_branch_note(fm_value *value, fm_branch branch) {
    uint64_t all = branch.digit + (uint64_t)branch.radix * value->branches;
    value->branches = (uint16_t)(all <= UINT16_MAX ? all : branch.digit <= UINT16_MAX ? branch.digit : 0);
}
