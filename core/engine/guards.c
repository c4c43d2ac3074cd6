#include "core/engine/guards.h"

#include "core/stage/places.h"

static bool has_required_field(const fm_path *path, const fm_scope *scope) {
    fm_matches matches = {0};
    if (!fm_path_select(path, scope, scope->record, &matches)) return false;
    if (!matches.count)
        return fm_fail_at(scope->error, FM_E_REQUIRED_FIELD, fm_path_text(path),
                          "the required field %s is missing%s", fm_path_text(path),
                          fm_path_hint(path, scope->arena, scope->record));
    for (size_t i = 0; i < matches.count; i++) {
        if (matches.items[i]->value->kind != FM_NULL) continue;
        const char *at = fm_match_text(scope->arena, matches.items[i]);
        return fm_fail_at(scope->error, FM_E_REQUIRED_FIELD, at, "the required field %s is null", at);
    }
    return true;
}

static bool meets_precondition(const fm_expression *condition, const fm_scope *scope) {
    bool holds;
    return fm_check_spellings(scope, condition) && fm_expression_test(condition, scope, &holds) &&
           (holds || fm_fail(scope->error, FM_E_PRECONDITION_FAILED, "the precondition %s does not hold",
                             fm_expression_text(condition)));
}

bool fm_guards_test(const fm_stage *stage, const fm_scope *scope, bool *applies) {
    *applies = true;
    if (stage->when &&
        !(fm_check_spellings(scope, stage->when) && fm_expression_test(stage->when, scope, applies)))
        return false;
    if (!*applies) return true;
    for (size_t i = 0; i < stage->required_fields.count; i++)
        if (!has_required_field(stage->required_fields.items[i], scope)) return false;
    for (size_t i = 0; i < stage->preconditions.count; i++)
        if (!meets_precondition(stage->preconditions.items[i], scope)) return false;
    return true;
}
