/* RecordPath: compiled once, then used from any thread. */
#pragma once

#include "core/base/error.h"
#include "core/record/message.h"
#include "core/record/value.h"

typedef struct fm_path fm_path;

/* What paths and expressions see. */
typedef struct {
    fm_arena *arena;
    const fm_value *record;
    const fm_message *message;
    int64_t group_size; /* For groupSize(). */
    fm_error *error;
    int64_t *backtracked; /* If set, adds up the work of all of a message's regular expressions. */
} fm_scope;

/* Compiles an option's text; unless it starts with / or ./ it is split at '/' and otherwise literal. The path
 * lives as long as the arena. NULL, with a message that gives the position, if the text is no path. */
const fm_path *fm_path_compile(fm_arena *arena, fm_str text, fm_error *error);
/* Spelled with a leading slash and quoted where needed; terminated. */
const char *fm_path_text(const fm_path *path);

/* A place is a path that can select one value at most: only names and single indexes. */
bool fm_path_is_place(const fm_path *path);

typedef struct {
    fm_str name;   /* Selects in a map. Absent in `[0]`. */
    bool is_index; /* Selects in a list. `/0` does both. */
    int64_t index; /* Counts from the end if negative. */
} fm_place_step;

/* The rest of this group takes only places. The record itself has no steps. */
size_t fm_place_length(const fm_path *place);
const fm_place_step *fm_place_steps(const fm_path *place);
/* Whether `inner` is `outer` or lies under it, going by the steps alone. */
bool fm_place_contains(const fm_path *outer, const fm_path *inner);
/* Where a step leads in a value: false if nowhere. */
bool fm_place_step_find(const fm_place_step *step, const fm_value *value, size_t *position);
/* NULL if missing. */
const fm_value *fm_place_get(const fm_path *place, const fm_value *root);
/* Replaces `*root` with a tree that has `value` there: in the old value's position, or last in its map.
 * Missing or null parents become maps; any other parent, or an index outside its list, is wrong_type
 * and leaves `*root` alone. */
bool fm_place_set(const fm_path *place, fm_arena *arena, fm_value *root, fm_value value, fm_error *error);

/* A selected value and the way to it. */
typedef struct fm_match {
    const fm_value *value;
    const struct fm_match *parent; /* NULL at the root. */
    size_t position;               /* In the parent. */
} fm_match;

typedef FM_VECTOR(const fm_match *) fm_matches;

/* Appends what is selected under `root`, in the order that the path asks for, in the scope's arena. Fails
 * only when a condition does; there `/` is the scope's record. */
bool fm_path_select(const fm_path *path, const fm_scope *scope, const fm_value *root, fm_matches *matches);
/* Such as /a/'b c'[0]; terminated. */
const char *fm_match_text(fm_arena *arena, const fm_match *match);

/* Whether the path picks among the children of a container that has none, as /a[*] does in {"a":[]}. */
bool fm_path_picks_from_empty(const fm_path *path, const fm_value *root);
/* "" or, where /a.b is missing and /a/b exists or the reverse, a hint such as " (did you mean /a/b?)".
 * Cheap enough for every record. */
const char *fm_path_hint(const fm_path *path, fm_arena *arena, const fm_value *root);

typedef struct {
    const fm_match *at;
    bool remove; /* Otherwise replace. */
    fm_value value;
} fm_edit;

/* The tree after all edits, whose matches were selected under `root`, by any paths and in any order.
 * Each container on the way is copied once. An edit of a parent wins over those below it, and of two
 * at one place the last wins. Removing the root gives an empty map. */
fm_value fm_edit_apply(fm_arena *arena, const fm_value *root, const fm_edit *edits, size_t count);
