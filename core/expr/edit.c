#include "core/expr/edit.h"

#include "core/expr/marks.h"

static fm_value rebuild(fm_arena *arena, const fm_value *value, const fm_mark *mark);

static bool is_removed(const fm_mark *mark) {
    const fm_edit *edit = mark->note;
    return edit && edit->remove;
}

static fm_value rebuild_list(fm_arena *arena, fm_value list, const fm_mark *children) {
    fm_value *items = FM_ARENA_ARRAY(arena, fm_value, list.length);
    uint32_t count = 0;
    for (size_t i = 0; i < list.length; i++)
        if (!is_removed(&children[i])) items[count++] = rebuild(arena, &list.items[i], &children[i]);
    list.items = items;
    list.length = count;
    return list;
}

static fm_value rebuild_map(fm_arena *arena, fm_value map, const fm_mark *children) {
    fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, map.length);
    uint32_t count = 0;
    for (size_t i = 0; i < map.length; i++)
        if (!is_removed(&children[i]))
            fields[count++] =
                (fm_field){map.fields[i].name, rebuild(arena, &map.fields[i].value, &children[i])};
    map.fields = fields;
    map.shaped = false;
    map.length = count;
    return map;
}

static fm_value rebuild(fm_arena *arena, const fm_value *value, const fm_mark *mark) {
    const fm_edit *edit = mark->note;
    if (edit) {
        fm_value replacement = edit->value;
        replacement.branches = value->branches; /* They go with the name. */
        return replacement;
    }
    if (!mark->children) return *value;
    return value->kind == FM_LIST ? rebuild_list(arena, *value, mark->children)
                                  : rebuild_map(arena, *value, mark->children);
}

fm_value fm_edit_apply(fm_arena *arena, const fm_value *root, const fm_edit *edits, size_t count) {
    fm_mark mark = {0};
    for (size_t i = 0; i < count; i++)
        fm_mark_match(arena, &mark, edits[i].at)->note = (void *)&edits[i];
    return is_removed(&mark) ? fm_map(NULL, 0) : rebuild(arena, root, &mark);
}
