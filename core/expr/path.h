/* RecordPath: compiled once, then used from any thread. */
#pragma once

#include "core/expr/edit.h"
#include "core/expr/match.h"
#include "core/expr/place.h"
#include "core/expr/scope.h"
#include "core/expr/spell.h"

/* Compiles an option's text; unless it starts with / or ./ it is split at '/' and otherwise literal. The path
 * lives as long as the arena. NULL, with a message that gives the position, if the text is no path. */
const fm_path *fm_path_compile(fm_arena *arena, fm_str text, fm_error *error);
/* Appends what is selected under `root`, in the order that the path asks for, in the scope's arena. Fails
 * only when a condition does; there `/` is the scope's record. */
bool fm_path_select(const fm_path *path, const fm_scope *scope, const fm_value *root, fm_matches *matches);
/* "" or, where /a.b is missing and /a/b exists or the reverse, a hint such as " (did you mean /a/b?)".
 * Cheap enough for every record. */
const char *fm_path_hint(const fm_path *path, fm_arena *arena, const fm_value *root);
