#include "core/record/type.h"
#include "core/stage/flatten.h"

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

static fm_exclusion *node_at(fm_arena *arena, fm_exclusion **slot) {
    if (!*slot) *slot = FM_ARENA_NEW(arena, fm_exclusion);
    return *slot;
}

static fm_exclusion *node_for(fm_arena *arena, fm_exclusion **root, const fm_match *match) {
    if (!match->parent) return node_at(arena, root);
    fm_exclusion *parent = node_for(arena, root, match->parent);
    if (!parent->children)
        parent->children = fm_arena_zeroed(arena, match->parent->value->length * sizeof *parent->children);
    return node_at(arena, &parent->children[match->position]);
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

bool fm_exclusion_find(fm_paths paths, const fm_scope *scope, const fm_value *source, fm_exclusion **found) {
    *found = NULL;
    for (size_t i = 0; i < paths.count; i++) {
        fm_matches matches = {0};
        if (fm_path_is_place(paths.items[i])) {
            const fm_match *match = follow(scope->arena, paths.items[i], source);
            if (match) FM_ARENA_PUSH(scope->arena, matches, match);
        } else if (!fm_path_select(paths.items[i], scope, source, &matches)) {
            return false;
        }
        for (size_t j = 0; j < matches.count; j++)
            node_for(scope->arena, found, matches.items[j])->whole = true;
    }
    return true;
}

static fm_value sift(fm_arena *arena, const fm_value *value, const fm_exclusion *exclusion, bool excluded) {
    if (!exclusion || exclusion->whole || !fm_is_container(value)) return *value;
    bool is_map = value->kind == FM_MAP;
    fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, is_map ? value->length : 0);
    fm_value *items = FM_ARENA_ARRAY(arena, fm_value, is_map ? 0 : value->length);
    size_t count = 0;
    for (size_t i = 0; i < value->length; i++) {
        const fm_exclusion *inner = exclusion->children[i];
        if (excluded ? !inner : inner && inner->whole) continue;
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

fm_value fm_exclusion_only(fm_arena *arena, const fm_value *value, const fm_exclusion *exclusion) {
    return sift(arena, value, exclusion, true);
}

fm_value fm_exclusion_without(fm_arena *arena, const fm_value *value, const fm_exclusion *exclusion) {
    return sift(arena, value, exclusion, false);
}
