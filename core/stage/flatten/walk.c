#include "core/stage/flatten/walk.h"

#include "core/base/copy.h"
#include "core/record/type.h"
#include "core/stage/branches.h"
#include "core/stage/flatten/names.h"

#define INLINE static inline __attribute__((always_inline))

enum {
    FIELD_MARK_BYTES = 4, /* The least that JSON adds to a name: "":0 */
    MAX_TRAIL = 256,
    WORD_BYTES = 8,
    FIRST_FIELDS = 256, /* These two start on the stack, so that a small source wastes none of the arena. */
    FIRST_PREFIX_BYTES = 256,
};

/* A container that is being flattened. */
typedef struct level {
    const fm_value *value;
    const struct level *parent;
    const fm_type *absent; /* The record that it spells out, if any. */
    const fm_mark *exclusion;
    const fm_match *origin; /* If traced. */
    size_t parts;           /* In its children's names. */
    size_t name_length;
    bool named; /* False at the source: no separator comes first. */
} level;

typedef struct {
    const fm_flat_style *style;
    fm_arena *arena;
    bool omit_excluded, distinct, plain;
    size_t max_parts, budget;
    char *prefix; /* What the names in the current container start with. */
    size_t prefix_capacity;
    FM_VECTOR(fm_field) fields;
    FM_VECTOR(const fm_match *) origins;
    bool are_cached; /* All the names so far. */
    /* Which cached names were entered, how far, and which were omitted: that settles the result's shape. */
    uintptr_t *trail;
    size_t trail_length; /* May pass MAX_TRAIL, and then the trail is not whole. */
    size_t promised;
    bool may_be_shared, has_containers;
} walk;

typedef enum { KEEP, NULLIFY, OMIT, ENTER } action;

/* A record that holds its own type is spelled out once. */
static bool enters_absent(const level *at, const fm_value *null) {
    const fm_type *record = fm_type_absent_record(null->type);
    if (!record || !record->count || at->parts >= FM_MAX_DEPTH) return false;
    for (; at && at->absent; at = at->parent)
        if (at->absent == record) return false;
    return true;
}

INLINE action action_for(const walk *w, const level *at, const fm_value *child, const fm_mark *exclusion) {
    if (exclusion && exclusion->note) return w->omit_excluded ? OMIT : KEEP;
    if (!fm_is_container(child)) {
        bool absent = child->kind == FM_NULL && child->type;
        return absent && at->parts < w->max_parts && enters_absent(at, child) ? ENTER : KEEP;
    }
    if (!child->length) {
        fm_empty_containers empty = w->style->empty_containers;
        return empty == FM_EMPTY_KEEP ? KEEP : empty == FM_EMPTY_TO_NULL ? NULLIFY : OMIT;
    }
    bool kept_list = child->kind == FM_LIST && w->style->lists == FM_LISTS_KEEP;
    return kept_list || at->parts >= w->max_parts ? KEEP : ENTER;
}

INLINE level enter(const walk *w, const level *at, const fm_value *child, const fm_mark *exclusion) {
    level inner = {.value = child, .parent = at, .exclusion = exclusion, .parts = at ? at->parts + 1 : 1};
    inner.named = at && (at->named || at->value->kind == FM_MAP || !w->style->remove_brackets);
    if (child->kind == FM_NULL) {
        inner.absent = fm_type_absent_record(child->type);
        inner.value = fm_spell_out_absent(w->arena, child);
    }
    return inner;
}

static const fm_match *trace(fm_arena *arena, const fm_value *value, const fm_match *parent,
                             size_t position) {
    fm_match *match = FM_ARENA_ARRAY(arena, fm_match, 1);
    *match = (fm_match){value, parent, position};
    return match;
}

/* Writes `text` at `offset` of the prefix, and gives the prefix's new length. */
INLINE size_t extend_prefix(walk *w, size_t offset, fm_str text) {
    size_t length = offset + text.length;
    if (length + WORD_BYTES > w->prefix_capacity) {
        w->prefix_capacity = 2 * length + WORD_BYTES;
        w->prefix = fm_arena_enlarge(w->arena, w->prefix, offset, w->prefix_capacity);
    }
    fm_copy_bytes(w->prefix + offset, text);
    return length;
}

/* NULL once the budget is spent: a few absent records can stand for billions of fields. */
INLINE fm_field *add_field(walk *w, size_t prefix_length, fm_str part, const fm_value *value) {
    size_t length = prefix_length + part.length;
    if (__builtin_sub_overflow(w->budget, length + FIELD_MARK_BYTES, &w->budget)) return NULL;
    /* By whole words, for which both the prefix and the name have room. */
    char *name = fm_arena_alloc(w->arena, (length + WORD_BYTES - 1) / WORD_BYTES * WORD_BYTES);
    const char *prefix = w->prefix;
    for (size_t at = 0; at < prefix_length; at += WORD_BYTES)
        memcpy(name + at, prefix + at, WORD_BYTES);
    fm_copy_bytes(name + prefix_length, part);
    FM_ARENA_PUSH(w->arena, w->fields, (fm_field){{name, length}, *value});
    return &w->fields.items[w->fields.count - 1];
}

static void make_room(walk *w, size_t capacity) {
    w->fields.capacity = capacity;
    w->fields.items = fm_arena_enlarge(w->arena, w->fields.items, w->fields.count * sizeof(fm_field),
                                       capacity * sizeof(fm_field));
}

static bool walk_container(walk *w, const level *at);

/* The union branches on the way from a typed parent into a container. False if they are unknown. */
static bool branches_into(const fm_value *parent, size_t position, const fm_value *container,
                          uint16_t *branches) {
    fm_str name = parent->kind == FM_MAP ? parent->fields[position].name : FM_STR("");
    const fm_type *declared = fm_declared_type(parent->type, name, position);
    /* A name that the type lacks may be a flat one, whose value has noted the way. */
    *branches = declared ? 0 : fm_child(parent, position)->branches;
    return !declared || container->kind == FM_LIST || fm_branches_of(declared, container->type, branches);
}

INLINE bool may_branch(const fm_value *parent, const fm_value *child) {
    return parent->type && (!parent->type->is_unbranched || child->branches);
}

/* For the fields from `first` on, which came from that container. */
static void note_branches(walk *w, const fm_value *parent, size_t position, const fm_value *container,
                          size_t first) {
    uint16_t outer;
    bool known = branches_into(parent, position, container, &outer);
    for (size_t i = first; (outer || !known) && i < w->fields.count; i++) {
        fm_value *value = &w->fields.items[i].value;
        value->branches = known ? fm_branches_join(outer, value->branches) : 0;
    }
}

static bool take_child(walk *w, const level *at, size_t position, size_t prefix_length, fm_str part) {
    const fm_value *child = fm_child(at->value, position);
    const fm_mark *exclusion = fm_mark_below(at->exclusion, position);
    action what = action_for(w, at, child, exclusion);
    if (what == OMIT) return true;
    if (what == ENTER) {
        if (w->distinct && fm_flat_may_share_names(w->style, at->value, part)) w->distinct = false;
        level inner = enter(w, at, child, exclusion);
        inner.name_length = extend_prefix(w, prefix_length, part);
        if (at->origin) inner.origin = trace(w->arena, inner.value, at->origin, position);
        size_t first = w->fields.count;
        if (!walk_container(w, &inner)) return false;
        if (may_branch(at->value, child)) note_branches(w, at->value, position, inner.value, first);
        return true;
    }
    fm_field *field = add_field(w, prefix_length, part, child);
    if (!field) return false;
    if (at->origin) FM_ARENA_PUSH(w->arena, w->origins, trace(w->arena, child, at->origin, position));
    if (what == NULLIFY) field->value = (fm_value){.kind = FM_NULL, .branches = child->branches};
    if (exclusion && w->omit_excluded) field->value = fm_exclusion_without(w->arena, child, exclusion);
    if (at->value->type && fm_is_container(child) && child->length)
        branches_into(at->value, position, child, &field->value.branches);
    return true;
}

static bool walk_container(walk *w, const level *at) {
    const fm_value *container = at->value;
    bool is_map = container->kind == FM_MAP, is_simple = !at->exclusion && !at->origin;
    bool separated = at->named && (is_map || (w->style->lists == FM_LISTS_SEPARATOR && !w->style->gather));
    size_t prefix_length =
        separated ? extend_prefix(w, at->name_length, w->style->separator) : at->name_length;
    if (!is_map) {
        char room[FM_INDEX_BYTES];
        for (size_t i = 0; i < container->length; i++)
            if (!take_child(w, at, i, prefix_length, fm_flat_index_part(w->style, i, room))) return false;
        return true;
    }
    w->plain &= container->plain;
    if (w->fields.count + container->length > w->fields.capacity)
        make_room(w, FM_MAX(w->fields.count + container->length + FIRST_FIELDS, 2 * w->fields.capacity));
    for (const fm_field *field = container->fields, *end = field + container->length; field < end; field++) {
        /* Most values are scalars in a map, with nothing to decide. */
        if (is_simple && field->value.kind != FM_NULL && !fm_is_container(&field->value)) {
            if (!add_field(w, prefix_length, field->name, &field->value)) return false;
        } else if (!take_child(w, at, (size_t)(field - container->fields), prefix_length, field->name)) {
            return false;
        }
    }
    return true;
}

/* The same walk where the names are cached, which only moves values. */

INLINE void extend_trail(walk *w, const void *step) {
    w->trail[w->trail_length++ % MAX_TRAIL] = (uintptr_t)step;
}

static fm_str last_part(const fm_flat_names *names, size_t position) {
    fm_str name = names->names[position].text;
    return (fm_str){name.data + names->prefix_length, name.length - names->prefix_length};
}

/* Room for all the children of the open containers, and `more`. */
INLINE void promise_fields(walk *w, size_t more) {
    if ((w->promised += more) > w->fields.capacity) make_room(w, 2 * w->promised);
}

static bool find_inner_names(const walk *w, fm_flat_names *names, const fm_value *parent, size_t position) {
    const fm_value *child = fm_child(parent, position);
    fm_flat_name *name = &names->names[position];
    uintptr_t key = fm_is_container(child) ? fm_flat_names_key(child) : 0;
    if (!key) return false;
    fm_flat_names *inner = fm_shape_plan(name, key);
    if (!inner) {
        if (!(inner = fm_flat_names_add(w->style, names, name, child, key))) return false;
        inner->may_be_shared = fm_flat_may_share_names(w->style, parent, last_part(names, position));
    }
    name->inner = inner;
    name->key = key;
    return true;
}

static bool take_uncached(walk *w, const fm_flat_names *names, const fm_value *parent, size_t position) {
    level at = {.value = parent, .parts = names->parts, .named = names->parts > 1};
    size_t before = w->fields.count;
    w->are_cached = false;
    extend_prefix(w, 0, (fm_str){names->names[position].text.data, names->prefix_length});
    if (!take_child(w, &at, position, names->prefix_length, last_part(names, position))) return false;
    promise_fields(w, w->fields.count - before);
    return true;
}

static bool walk_cached(walk *w, fm_flat_names *names, const fm_value *container);

static bool enter_typed(walk *w, fm_flat_names *inner, const fm_value *parent, size_t position) {
    size_t first = w->fields.count;
    if (!walk_cached(w, inner, fm_child(parent, position))) return false;
    note_branches(w, parent, position, fm_child(parent, position), first);
    return true;
}

/* For a container unlike the last one at its place, or an absent record. */
__attribute__((noinline)) static bool take_cached(walk *w, fm_flat_names *names, const fm_value *parent,
                                                  size_t position) {
    const fm_value *child = fm_child(parent, position);
    const fm_flat_name *name = &names->names[position];
    action what = action_for(w, &(level){.parts = names->parts}, child, NULL);
    if (what == ENTER) {
        if (!find_inner_names(w, names, parent, position)) return take_uncached(w, names, parent, position);
        return may_branch(parent, child) ? enter_typed(w, name->inner, parent, position)
                                         : walk_cached(w, name->inner, child);
    }
    if (what == OMIT) {
        extend_trail(w, &name->key);
        return true;
    }
    fm_field *field = &w->fields.items[w->fields.count++];
    *field = (fm_field){name->text, *child};
    if (what == NULLIFY) field->value = (fm_value){.kind = FM_NULL, .branches = child->branches};
    if (parent->type && child->length) branches_into(parent, position, child, &field->value.branches);
    w->has_containers |= fm_is_container(&field->value);
    return !__builtin_sub_overflow(w->budget, field->name.length + FIELD_MARK_BYTES, &w->budget);
}

/* The children lie `stride` bytes apart from `first` on. */
INLINE bool move_children(walk *w, fm_flat_names *names, const fm_value *container, const fm_value *first,
                          size_t stride) {
    const fm_flat_name *name = names->names, *end = name + container->length;
    extend_trail(w, end);
    promise_fields(w, container->length);
    w->may_be_shared |= names->may_be_shared;
    for (const fm_value *child = first;; child = (const fm_value *)((const char *)child + stride)) {
        fm_field *field = w->fields.items + w->fields.count;
        size_t count = 0, bytes = 0;
        while (!fm_is_container(child) && (child->kind != FM_NULL || !fm_type_absent_record(child->type))) {
            bytes += name->text.length;
            field[count].name = name->text;
            field[count++].value = *child;
            if (++name == end) break;
            child = (const fm_value *)((const char *)child + stride);
        }
        w->fields.count += count;
        if (__builtin_sub_overflow(w->budget, bytes + count * FIELD_MARK_BYTES, &w->budget)) return false;
        if (name == end) return true;
        size_t position = (size_t)(name - names->names);
        bool is_as_last = name->inner && name->key == fm_flat_names_quick_key(child);
        if (!(!is_as_last                    ? take_cached(w, names, container, position)
              : may_branch(container, child) ? enter_typed(w, name->inner, container, position)
                                             : walk_cached(w, name->inner, child)))
            return false;
        if (++name == end) return true;
    }
}

/* The container is not empty. */
static bool walk_cached(walk *w, fm_flat_names *names, const fm_value *container) {
    return container->kind == FM_MAP
               ? move_children(w, names, container, &container->fields->value, sizeof(fm_field))
               : move_children(w, names, container, container->items, sizeof(fm_value));
}

static fm_flat_names *names_at_source(const fm_flat_style *style, const fm_flat_source *source) {
    const fm_value *value = source->at->value;
    if (source->exclusion || source->trace || !style->plain_separator || !fm_is_container(value) ||
        !value->length)
        return NULL;
    uintptr_t key = fm_flat_names_key(value);
    fm_flat_names *names = key ? fm_shape_plan(style, key) : NULL;
    return names || !key ? names : fm_flat_names_add(style, NULL, style, value, key);
}

typedef struct {
    const fm_map_shape *shape; /* NULL if two names collide. */
    size_t length;
    uintptr_t trail[];
} result_plan;

static const fm_map_shape *shape_of_result(const walk *w) {
    if (w->trail_length > MAX_TRAIL) return NULL;
    const void *owner = &w->style->lists; /* The style itself owns the names at the source. */
    size_t size = w->trail_length * sizeof *w->trail;
    uint64_t hash = 0;
    for (size_t i = 0; i < w->trail_length; i++)
        hash = hash * 33 + w->trail[i];
    hash = fm_shape_mix(hash, w->trail_length);
    result_plan *plan = fm_shape_plan(owner, hash);
    if (plan)
        return plan->length == w->trail_length && !memcmp(plan->trail, w->trail, size) ? plan->shape : NULL;
    if (!fm_shape_cache_recurs(hash) || !(plan = fm_shape_plan_add(owner, hash, sizeof *plan + size)))
        return NULL;
    plan->length = w->trail_length;
    memcpy(plan->trail, w->trail, size);
    return plan->shape = fm_shape_intern(w->fields.items, w->fields.count);
}

static bool walk_source(walk *w, const fm_flat_source *source) {
    fm_flat_names *names = names_at_source(w->style, source);
    w->are_cached = names != NULL;
    if (names) return walk_cached(w, names, source->at->value);
    level top = enter(w, NULL, source->at->value, source->exclusion);
    if (source->trace) top.origin = trace(w->arena, top.value, source->at->parent, source->at->position);
    return walk_container(w, &top);
}

bool fm_flat_walk(const fm_flat_style *style, const fm_flat_source *source, const fm_step *step,
                  size_t *budget, fm_flat_fields *flat) {
    fm_arena *arena = step->scope.arena;
    fm_field first_fields[FIRST_FIELDS];
    char first_prefix[FIRST_PREFIX_BYTES];
    uintptr_t trail[MAX_TRAIL];
    /* Every member is named, which spares clearing the whole first. */
    walk w = {.style = style,
              .arena = arena,
              .omit_excluded = source->omit_excluded,
              .distinct = !style->gather,
              .plain = style->plain_separator,
              .max_parts = style->max_depth ? (size_t)style->max_depth : SIZE_MAX,
              .budget = *budget,
              .prefix = first_prefix,
              .prefix_capacity = sizeof first_prefix,
              .fields = {first_fields, 0, FIRST_FIELDS},
              .origins = {NULL, 0, 0},
              .are_cached = false,
              .trail = trail,
              .trail_length = 0,
              .promised = 0,
              .may_be_shared = false,
              .has_containers = false};
    if (!walk_source(&w, source))
        return fm_fail(step->scope.error, FM_E_LIMIT_EXCEEDED,
                       "the flat names would take more than limits.message_size, %zu bytes",
                       (size_t)step->limits->message_size);
    *budget = w.budget;
    size_t size = w.fields.count * sizeof(fm_field);
    w.distinct &= !w.may_be_shared;
    if (w.are_cached) {
        const fm_map_shape *shape = shape_of_result(&w);
        w.distinct |= shape != NULL;
        w.fields.items = memcpy(fm_shaped_fields(arena, shape, w.fields.count), w.fields.items, size);
    }
    if (w.fields.items == first_fields) w.fields.items = fm_arena_enlarge(arena, first_fields, size, size);
    flat->fields = w.fields.items;
    flat->origins = w.origins.items;
    flat->count = w.fields.count;
    flat->distinct = w.distinct;
    fm_value_set(
        &flat->head,
        (fm_value){.kind = FM_MAP, .plain = w.plain, .shaped = w.are_cached, .flat = !w.has_containers}, 0,
        NULL);
    return true;
}
