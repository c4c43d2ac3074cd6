#include "core/expr/overlay.h"

static fm_value rebuild(fm_arena *arena, const fm_value *value, const fm_overlay *overlay);

static bool is_removed(const fm_overlay *overlay) {
    const fm_edit *edit = overlay->mark;
    return edit && edit->remove;
}

static fm_value rebuild_list(fm_arena *arena, fm_value list, const fm_overlay *children) {
    fm_value *items = FM_ARENA_ARRAY(arena, fm_value, list.length);
    uint32_t count = 0;
    for (size_t i = 0; i < list.length; i++)
        if (!is_removed(&children[i])) items[count++] = rebuild(arena, &list.items[i], &children[i]);
    list.items = items;
    list.length = count;
    return list;
}

static fm_value rebuild_map(fm_arena *arena, fm_value map, const fm_overlay *children) {
    fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, map.length);
    uint32_t count = 0;
    for (size_t i = 0; i < map.length; i++)
        if (!is_removed(&children[i]))
            fields[count++] =
                (fm_field){map.fields[i].name, rebuild(arena, &map.fields[i].value, &children[i])};
    map.fields = fields;
    map.length = count;
    return map;
}

static fm_value rebuild(fm_arena *arena, const fm_value *value, const fm_overlay *overlay) {
    const fm_edit *edit = overlay->mark;
    if (edit) {
        fm_value replacement = edit->value;
        replacement.branches = value->branches; /* They go with the name. */
        return replacement;
    }
    if (!overlay->children) return *value;
    return value->kind == FM_LIST ? rebuild_list(arena, *value, overlay->children)
                                  : rebuild_map(arena, *value, overlay->children);
}

fm_value fm_edit_apply(fm_arena *arena, const fm_value *root, const fm_edit *edits, size_t count) {
    fm_overlay overlay = {0};
    for (size_t i = 0; i < count; i++) {
        fm_overlay *place = fm_overlay_reach(arena, &overlay, edits[i].at);
        if (place) place->mark = &edits[i];
    }
    return is_removed(&overlay) ? fm_map(NULL, 0) : rebuild(arena, root, &overlay);
}
