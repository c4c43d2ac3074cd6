#include "core/stage/flatten/join.h"

#include "core/record/map_builder.h"
#include "core/stage/branches.h"

/* Beside each field of the map, when origins are traced. */
typedef struct {
    const fm_match *origin; /* NULL for the target's own field. */
    FM_VECTOR(fm_value) gathered;
} holder;

typedef struct {
    const fm_flat_style *style;
    fm_on_collision on_collision;
    const fm_match *source;
    const fm_flat_target *target;
    const fm_scope *scope;
    fm_map_builder map;
    holder *holders;
} joiner;

/* The walk has its own copy of the source's match, with the same parent. */
static bool is_source(const joiner *j, const fm_match *match) {
    return match->parent == j->source->parent;
}

static bool is_gathered(const joiner *j, const fm_match *origin) {
    if (!j->style->gather) return false;
    for (; !is_source(j, origin); origin = origin->parent)
        if (origin->parent->value->kind == FM_LIST) return true;
    return false;
}

static const fm_match *above_indexes(const joiner *j, const fm_match *match) {
    while (!is_source(j, match) && match->parent->value->kind == FM_LIST)
        match = match->parent;
    return match;
}

static fm_str key_of(const fm_match *match) {
    return match->parent->value->fields[match->position].name;
}

static bool same_but_for_indexes(const joiner *j, const fm_match *a, const fm_match *b) {
    for (;; a = a->parent, b = b->parent) {
        a = above_indexes(j, a);
        b = above_indexes(j, b);
        if (is_source(j, a) || is_source(j, b)) return a == b;
        if (!fm_str_equal(key_of(a), key_of(b))) return false;
    }
}

static bool report(const joiner *j, fm_str name, const fm_match *first, const fm_match *second) {
    enum { SHOWN_BYTES = 200 };
    fm_arena *arena = j->scope->arena;
    name = fm_utf8_prefix(name, SHOWN_BYTES);
    if (!first && j->target)
        return fm_fail_at(j->scope->error, FM_E_COLLISION, fm_match_text(arena, second),
                          "%s would be named '%.*s', which the target %s already has; see on_collision",
                          fm_match_text(arena, second), FM_STR_ARG(name), j->target->path);
    return fm_fail_at(j->scope->error, FM_E_COLLISION, fm_match_text(arena, second),
                      "%s and %s would both be named '%.*s'; choose another separator, or see on_collision",
                      fm_match_text(arena, first), fm_match_text(arena, second), FM_STR_ARG(name));
}

static bool add_untraced(joiner *j, const fm_field *field) {
    fm_value *taken = fm_map_builder_add(&j->map, field->name, field->value);
    if (taken && j->on_collision == FM_COLLISION_OVERRIDE) *taken = field->value;
    return !taken || j->on_collision != FM_COLLISION_ERROR;
}

static bool add_traced(joiner *j, const fm_field *field, const fm_match *origin) {
    if (j->target && j->target->is_source && is_source(j, origin->parent)) return true; /* It is there. */
    fm_value *taken = fm_map_builder_add(&j->map, field->name, field->value);
    size_t position =
        taken ? (size_t)((char *)taken - (char *)j->map.fields) / sizeof(fm_field) : j->map.count - 1;
    holder *held = &j->holders[position];
    if (!held->gathered.count || !same_but_for_indexes(j, held->origin, origin)) {
        if (taken && j->on_collision == FM_COLLISION_ERROR)
            return report(j, field->name, held->origin, origin);
        if (taken && j->on_collision == FM_COLLISION_DISCARD) return true;
        *held = (holder){.origin = origin};
    }
    fm_value *value = &j->map.fields[position].value;
    *value = field->value;
    if (is_gathered(j, origin)) {
        FM_ARENA_PUSH(j->scope->arena, held->gathered, field->value);
        *value = fm_list(held->gathered.items, held->gathered.count);
    }
    return true;
}

/* Without origins, a collision is false and sets no error. */
static bool join(joiner *j, const fm_flat_fields *flat, fm_value *map) {
    const fm_value own = j->target ? *j->target->map : fm_map(NULL, 0);
    size_t max_fields = own.length + flat->count;
    j->map = fm_map_builder_start(j->scope->arena, max_fields);
    for (size_t i = 0; i < own.length; i++)
        fm_map_builder_add(&j->map, own.fields[i].name, own.fields[i].value);
    if (flat->origins) j->holders = fm_arena_zeroed(j->scope->arena, max_fields * sizeof *j->holders);
    for (size_t i = 0; i < flat->count; i++)
        if (!(flat->origins ? add_traced(j, &flat->fields[i], flat->origins[i])
                            : add_untraced(j, &flat->fields[i])))
            return false;
    *map = fm_map_builder_finish(&j->map);
    map->plain = flat->head.plain && (own.plain || !own.length);
    map->type = j->target ? own.type : fm_record_type(j->source->value);
    return true;
}

bool fm_flat_map(const fm_flat_style *style, fm_on_collision on_collision, fm_flat_source source,
                 const fm_flat_target *target, const fm_step *step, size_t *budget, fm_value *map) {
    source.trace |= style->gather || (target && target->is_source);
    size_t budget_before = *budget;
    fm_flat_fields flat;
    if (!fm_flat_walk(style, &source, step, budget, &flat)) return false;
    if (flat.distinct && !target) {
        const fm_type *type = fm_record_type(source.at->value);
        fm_value_set(map, flat.head, flat.count, flat.fields);
        map->type = type;
        return true;
    }
    /* They are branches of the source's type, which the target does not have. */
    for (size_t i = 0; target && i < flat.count; i++)
        flat.fields[i].value.branches = 0;
    joiner j = {style, on_collision, source.at, target, &step->scope, .holders = NULL};
    if (join(&j, &flat, map)) return true;
    if (source.trace) return false;
    /* Only a collision's message needs the origins, so they are worked out once there is one. */
    source.trace = true;
    return fm_flat_map(style, on_collision, source, target, step, &budget_before, map);
}
