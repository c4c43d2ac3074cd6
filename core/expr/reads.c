#include "core/expr/reads.h"

#include "core/expr/syntax.h"

typedef FM_VECTOR(fm_str) field_names;

static bool add_fields(const fm_term *term, fm_arena *arena, field_names *names) {
    /* A function may read the message or the group, and a regex has the message's budget. */
    if (term->kind == FM_TERM_CALL || term->kind == FM_TERM_MATCH) return false;
    if (term->kind == FM_TERM_PATH) {
        const fm_path *path = term->path;
        if (term->unspaced || !path->place || !path->steps.count || !path->place[0].name.data) return false;
        FM_ARENA_PUSH(arena, *names, path->place[0].name);
    }
    for (size_t i = 0; i < term->operands.count; i++)
        if (!add_fields(term->operands.items[i], arena, names)) return false;
    return true;
}

bool fm_expression_fields(const fm_expression *expression, fm_arena *arena, const fm_str **names,
                          size_t *count) {
    field_names found = {0};
    if (!add_fields(expression->term, arena, &found)) return false;
    *names = found.items;
    *count = found.count;
    return true;
}
