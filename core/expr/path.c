#include "core/expr/path.h"

#include "core/expr/evaluate.h"
#include "core/expr/hint.h"
#include "core/expr/parser.h"

const fm_path *fm_path_compile(fm_arena *arena, fm_str text, fm_error *error) {
    return fm_parse_path(arena, text, error);
}

bool fm_path_select(const fm_path *path, const fm_scope *scope, const fm_value *root, fm_matches *matches) {
    return fm_run_path(path, scope, root, matches);
}

const char *fm_path_hint(const fm_path *path, fm_arena *arena, const fm_value *root) {
    const char *found = fm_path_likely_meant(path, arena, root);
    return found ? fm_arena_printf(arena, " (did you mean %s?)", found).data : "";
}
