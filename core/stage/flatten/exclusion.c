#include "core/stage/flatten/exclusion.h"

#include "core/record/type.h"

const fm_value *fm_spell_out_absent(fm_arena *arena, const fm_value *value) {
    const fm_type *record = value->kind == FM_NULL ? fm_type_absent_record(value->type) : NULL;
    if (!record || !record->count) return value;
    fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, record->count);
    for (size_t i = 0; i < record->count; i++)
        fields[i] = (fm_field){record->fields[i].name, {.kind = FM_NULL, .type = record->fields[i].type}};
    fm_value *map = FM_ARENA_ARRAY(arena, fm_value, 1);
    *map = fm_map(fields, record->count);
    map->type = record;
    return map;
}

/* Unlike a path's own search this one enters absent records, so they give the same columns as others. */
static const fm_match *follow(fm_arena *arena, const fm_path *place, const fm_value *source) {
    fm_match *way = FM_ARENA_ARRAY(arena, fm_match, fm_place_length(place) + 1);
    *way = (fm_match){.value = source};
    for (size_t i = 0, position; i < fm_place_length(place); i++, way++) {
        way->value = fm_spell_out_absent(arena, way->value);
        if (!fm_place_step_find(&fm_place_steps(place)[i], way->value, &position)) return NULL;
        way[1] = (fm_match){fm_child(way->value, position), way, position};
    }
    return way;
}

bool fm_exclusion_find(fm_paths paths, const fm_scope *scope, const fm_value *source, const fm_mark **found) {
    fm_mark *root = NULL;
    for (size_t i = 0; i < paths.count; i++) {
        fm_matches matches = {0};
        if (fm_path_is_place(paths.items[i])) {
            const fm_match *match = follow(scope->arena, paths.items[i], source);
            if (match) FM_ARENA_PUSH(scope->arena, matches, match);
        } else if (!fm_path_select(paths.items[i], scope, source, &matches)) {
            return false;
        }
        if (matches.count && !root) root = FM_ARENA_NEW(scope->arena, fm_mark);
        for (size_t j = 0; j < matches.count; j++)
            fm_mark_match(scope->arena, root, matches.items[j])->note = root;
    }
    *found = root;
    return true;
}

static fm_value sift(fm_arena *arena, const fm_value *value, const fm_mark *exclusion, bool excluded) {
    if (!exclusion || exclusion->note || !fm_is_container(value)) return *value;
    bool is_map = value->kind == FM_MAP;
    fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, is_map ? value->length : 0);
    fm_value *items = FM_ARENA_ARRAY(arena, fm_value, is_map ? 0 : value->length);
    size_t count = 0;
    for (size_t i = 0; i < value->length; i++) {
        const fm_mark *inner = fm_mark_below(exclusion, i);
        if (excluded ? !inner : inner && inner->note) continue;
        fm_value child = sift(arena, fm_child(value, i), inner, excluded);
        if (is_map)
            fields[count++] = (fm_field){value->fields[i].name, child};
        else
            items[count++] = child;
    }
    fm_value sifted = is_map ? fm_map(fields, count) : fm_list(items, count);
    sifted.type = value->type;
    return sifted;
}

fm_value fm_exclusion_only(fm_arena *arena, const fm_value *value, const fm_mark *exclusion) {
    return sift(arena, value, exclusion, true);
}

fm_value fm_exclusion_without(fm_arena *arena, const fm_value *value, const fm_mark *exclusion) {
    return sift(arena, value, exclusion, false);
}
