/* /a.b and /a/b both flatten to a.b, and users confuse them. This finds the value that a path was meant
 * for. */
#pragma once

#include "core/expr/place.h"
#include "core/expr/scope.h"

/* What the pipeline tells about one of its paths. */
typedef struct {
    const fm_str *separators; /* Those of its flatten stages. */
    size_t separator_count;
    bool follows_flatten;
    bool removes; /* It stands for all that lies below it too. */
    /* All paths of its option. A value that one of them selects is not overlooked. */
    const fm_path *const *siblings;
    size_t sibling_count;
} fm_path_context;

/* Only while the pipeline loads. Borrows the context's arrays. */
void fm_path_set_context(const fm_path *path, fm_arena *arena, fm_path_context context);
/* Whether it can overlook a value even though it selects others, as //id does a.id. */
bool fm_path_may_select_too_few(const fm_path *path);
/* The path of a value under `root` that `path` overlooks by its spelling alone, or NULL. */
const char *fm_path_other_spelling(const fm_path *path, const fm_scope *scope, const fm_value *root);
/* The same for a path that selected nothing, whatever its siblings select. */
const char *fm_path_likely_meant(const fm_path *path, fm_arena *arena, const fm_value *root);
