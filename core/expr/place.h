/* A place is a path that can select one value at most: only names and single indexes. */
#pragma once

#include "core/base/error.h"
#include "core/expr/place_step.h"

typedef struct fm_path fm_path;

bool fm_path_is_place(const fm_path *path);
/* Whether the path picks among the children of a container that has none, as /a[*] does in {"a":[]}. */
bool fm_path_picks_from_empty(const fm_path *path, const fm_value *root);

/* The functions below take only places. The record itself has no steps. */
size_t fm_place_length(const fm_path *place);
const fm_place_step *fm_place_steps(const fm_path *place);
/* Whether `inner` is `outer` or lies under it, going by the steps alone. */
bool fm_place_contains(const fm_path *outer, const fm_path *inner);
/* NULL if missing. */
const fm_value *fm_place_get(const fm_path *place, const fm_value *root);
/* Replaces `*root` with a tree that has `value` there: in the old value's position, or last in its map.
 * Missing or null parents become maps; any other parent, or an index outside its list, is wrong_type
 * and leaves `*root` alone. */
bool fm_place_set(const fm_path *place, fm_arena *arena, fm_value *root, fm_value value, fm_error *error);

/* Writes several places in turn, and copies the record's own fields once for a run of scalars. Start from
 * {.record = ..., .writes_left = ...}. A later write may change what an earlier copy of `record` points to.
 */
typedef struct {
    fm_value record;
    size_t writes_left; /* At most. */
    fm_field *own;      /* Fields that nothing else refers to, with room for the writes that are left. */
} fm_place_writer;

/* As fm_place_set. */
bool fm_place_write(fm_place_writer *writer, const fm_path *place, fm_arena *arena, fm_value value,
                    fm_error *error);
