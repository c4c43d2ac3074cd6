#include "core/stage/places.h"

#include "core/expr/hint.h"

bool fm_places_equal(const fm_path *a, const fm_path *b) {
    return fm_place_length(a) == fm_place_length(b) && fm_place_contains(a, b);
}

static bool steps_equal(const fm_place_step *a, const fm_place_step *b) {
    if (a->is_index && b->is_index) return a->index == b->index;
    return a->name.data && b->name.data && fm_str_equal(a->name, b->name);
}

bool fm_places_are_siblings(const fm_path *a, const fm_path *b) {
    size_t length = fm_place_length(a);
    if (!length || length != fm_place_length(b)) return false;
    for (size_t i = 0; i + 1 < length; i++)
        if (!steps_equal(&fm_place_steps(a)[i], &fm_place_steps(b)[i])) return false;
    return true;
}

fm_str fm_place_name(const fm_path *place) {
    size_t length = fm_place_length(place);
    return length ? fm_place_steps(place)[length - 1].name : (fm_str){0};
}

bool fm_paths_may_contain(fm_paths paths, const fm_path *place) {
    for (size_t i = 0; i < paths.count; i++)
        if (!fm_path_is_place(paths.items[i]) || fm_place_contains(paths.items[i], place)) return true;
    return false;
}

bool fm_check_spelling(const fm_scope *scope, const fm_path *path, const fm_value *root) {
    const char *meant = fm_path_other_spelling(path, scope, root);
    return !meant ||
           fm_fail_at(scope->error, FM_E_MISSING_FIELD, fm_path_text(path), "%s %s (did you mean %s?)",
                      fm_path_text(path),
                      fm_path_may_select_too_few(path) ? "misses a flat name" : "is missing", meant);
}

bool fm_check_spellings(const fm_scope *scope, const fm_expression *expression) {
    size_t count = 0;
    const fm_path *const *paths = expression ? fm_expression_paths(expression, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (!fm_check_spelling(scope, paths[i], scope->record)) return false;
    return true;
}

bool fm_select_checked(const fm_scope *scope, const fm_path *path, fm_matches *matches) {
    return fm_path_select(path, scope, scope->record, matches) &&
           ((matches->count && !fm_path_may_select_too_few(path)) ||
            fm_check_spelling(scope, path, scope->record));
}

bool fm_plan_removals(fm_step *step, fm_paths paths, fm_edits *edits) {
    for (size_t i = 0; i < paths.count; i++) {
        fm_matches matches = {0};
        if (!fm_select_checked(&step->scope, paths.items[i], &matches)) return false;
        for (size_t j = 0; j < matches.count; j++)
            FM_ARENA_PUSH(step->scope.arena, *edits, (fm_edit){.at = matches.items[j], .remove = true});
    }
    return true;
}

bool fm_plan_replacements(fm_step *step, const fm_path *path, fm_replacer *replace, const void *context,
                          fm_edits *edits) {
    fm_matches matches = {0};
    if (!fm_select_checked(&step->scope, path, &matches)) return false;
    for (size_t i = 0; i < matches.count; i++) {
        const fm_match *at = matches.items[i];
        fm_value value = *at->value;
        if (!replace(context, step, at, &value)) return false;
        /* An edit of a container that stays would hide the edits inside it. */
        bool stays = fm_is_container(at->value) && value.kind == at->value->kind;
        if (!stays) FM_ARENA_PUSH(step->scope.arena, *edits, (fm_edit){.at = at, .value = value});
    }
    return true;
}

const fm_value *fm_edited_record(const fm_step *step, const fm_edits *edits) {
    if (!edits->count) return step->scope.record;
    fm_value *record = FM_ARENA_ARRAY(step->scope.arena, fm_value, 1);
    *record = fm_edit_apply(step->scope.arena, step->scope.record, edits->items, edits->count);
    return record;
}
