/* How nested records get their names back after `flatten`. A flat map keeps its record's type, which declares
 * the types below it. Where that is a union of several records, each value below notes which one it was in.
 *
 * A value's `branches` numbers each such union's records and maps in as few bits as they need. The outermost
 * union is lowest, and a 1 stands above the innermost. What does not fit is forgotten, from the inside. */
#pragma once

#include "core/record/type.h"

/* The map's type if it is a record, or the record that a null stands for. A map that a stage builds from
 * the fields of `value` keeps it. */
const fm_type *fm_record_type(const fm_value *value);

/* What a container's type declares for a child, or NULL. A record is searched from `likely` on. */
const fm_type *fm_declared_type(const fm_type *container, fm_str name, size_t likely);

/* Whether it is a union that leaves a map a choice. */
bool fm_has_branches(const fm_type *declared);
/* The `branches` of that one union for a map of type `own`; 0 if there is no choice. False if none is its. */
bool fm_branches_of(const fm_type *declared, const fm_type *own, uint16_t *branches);
uint16_t fm_branches_join(uint16_t outer, uint16_t inner);
/* Takes that union's part off `*branches`, and gives its record or map, or NULL if that is unknown. */
const fm_type *fm_branches_take(const fm_type *declared, uint16_t *branches);
/* The array among the declared branches, or NULL. */
const fm_type *fm_declared_array(const fm_type *declared);
