/* Two walks over a source: one measures the flat names, the other writes them into room of that size. */
#include "core/record/copy.h"
#include "core/record/type.h"
#include "core/stage/flatten.h"

#define INLINE static inline __attribute__((always_inline))

enum {
    FIELD_MARK_BYTES = 4, /* The least that JSON adds to a name: "":0 */
    INDEX_BYTES = 12,     /* [4294967295] */
    COMPARED_SIBLINGS = 128,
};

/* A container that is being flattened. */
typedef struct level {
    const fm_value *value;
    const struct level *parent;
    const fm_type *absent; /* The record that it spells out, if any. */
    const fm_exclusion *exclusion;
    const fm_match *origin; /* If traced. */
    size_t parts;           /* In its children's names. */
    size_t name_length;
    bool named; /* False at the source: no separator comes first. */
} level;

typedef struct {
    const fm_flat_style *style;
    fm_arena *arena;
    bool omit_excluded;
    size_t most_parts, budget;
    size_t name_bytes, longest_prefix;
    char *prefix, *names;
    fm_flat_fields flat;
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

INLINE const fm_exclusion *exclusion_of(const level *at, size_t position) {
    return at->exclusion ? at->exclusion->children[position] : NULL;
}

INLINE action action_for(const walk *w, const level *at, const fm_value *child,
                         const fm_exclusion *exclusion) {
    if (exclusion && exclusion->whole) return w->omit_excluded ? OMIT : KEEP;
    if (!fm_is_container(child)) {
        bool absent = child->kind == FM_NULL && child->type;
        return absent && at->parts < w->most_parts && enters_absent(at, child) ? ENTER : KEEP;
    }
    if (!child->length) {
        fm_empty_containers empty = w->style->empty_containers;
        return empty == FM_EMPTY_KEEP ? KEEP : empty == FM_EMPTY_TO_NULL ? NULLIFY : OMIT;
    }
    bool kept_list = child->kind == FM_LIST && w->style->lists == FM_LISTS_KEEP;
    return kept_list || at->parts >= w->most_parts ? KEEP : ENTER;
}

INLINE level enter(const walk *w, const level *at, const fm_value *child, const fm_exclusion *exclusion) {
    level inner = {.value = child, .parent = at, .exclusion = exclusion, .parts = at ? at->parts + 1 : 1};
    inner.named = at && (at->named || at->value->kind == FM_MAP || !w->style->remove_brackets);
    if (child->kind == FM_NULL) {
        inner.absent = fm_type_absent_record(child->type);
        inner.value = fm_spell_out_absent(w->arena, child);
    }
    return inner;
}

/* The length of what the names of all its children start with. */
INLINE size_t prefix_length(const walk *w, const level *at) {
    bool separated =
        at->value->kind == FM_MAP || (w->style->lists == FM_LISTS_SEPARATOR && !w->style->gather);
    return at->name_length + (separated && at->named ? w->style->separator.length : 0);
}

static fm_str index_part(const fm_flat_style *style, size_t index, char room[INDEX_BYTES]) {
    if (style->gather) return style->remove_brackets ? FM_STR("") : FM_STR("[]");
    char *end = room + INDEX_BYTES, *start = end;
    bool brackets = style->lists == FM_LISTS_BRACKETS;
    if (brackets) *--start = ']';
    do
        *--start = (char)('0' + index % 10);
    while (index /= 10);
    if (brackets) *--start = '[';
    return (fm_str){start, (size_t)(end - start)};
}

INLINE fm_str part_of(const walk *w, const fm_value *container, size_t position, char room[INDEX_BYTES]) {
    return container->kind == FM_MAP ? container->fields[position].name
                                     : index_part(w->style, position, room);
}

/* The ways to two values with one name part at some container. If that is a map, the shorter of their keys
 * there is a container's, and the longer goes on as that container's names do. */
static bool may_share_names(const walk *w, const fm_value *parent, fm_str key) {
    char separator = w->style->separator.data[0];
    if (parent->kind == FM_LIST) return separator >= '0' && separator <= '9';
    if (parent->length > COMPARED_SIBLINGS) return true;
    for (size_t i = 0; i < parent->length; i++) {
        fm_str other = parent->fields[i].name;
        if (other.length > key.length &&
            (other.data[key.length] == separator || other.data[key.length] == '[') &&
            fm_str_starts_with(other, key))
            return true;
    }
    return false;
}

/* False as soon as the budget is spent: a few absent records can stand for billions of fields. */
static bool measure(walk *w, const level *at) {
    const fm_value container = *at->value;
    size_t prefix = prefix_length(w, at), count = 0, name_bytes = 0;
    w->longest_prefix = FM_MAX(w->longest_prefix, prefix);
    for (size_t i = 0; i < container.length; i++) {
        char room[INDEX_BYTES];
        const fm_value *child = fm_child(&container, i);
        fm_str part = part_of(w, &container, i, room);
        action what = action_for(w, at, child, exclusion_of(at, i));
        if (what == ENTER) {
            if (w->flat.distinct && may_share_names(w, &container, part)) w->flat.distinct = false;
            fm_arena_mark mark = fm_arena_save(w->arena);
            level inner = enter(w, at, child, exclusion_of(at, i));
            inner.name_length = prefix + part.length;
            if (!measure(w, &inner)) return false;
            if (inner.absent) fm_arena_rewind(w->arena, mark);
        } else if (what != OMIT) {
            count++;
            name_bytes += prefix + part.length;
        }
    }
    w->flat.plain &= container.kind == FM_LIST || container.plain;
    w->flat.count += count;
    w->name_bytes += name_bytes;
    return w->name_bytes + w->flat.count * FIELD_MARK_BYTES <= w->budget;
}

static const fm_match *trace(fm_arena *arena, const fm_value *value, const fm_match *parent,
                             size_t position) {
    fm_match *match = FM_ARENA_ARRAY(arena, fm_match, 1);
    *match = (fm_match){value, parent, position};
    return match;
}

static void fill(walk *w, const level *at) {
    const fm_value container = *at->value;
    const fm_str prefix = {w->prefix, prefix_length(w, at)};
    if (prefix.length > at->name_length) fm_copy_bytes(w->prefix + at->name_length, w->style->separator);
    for (size_t i = 0; i < container.length; i++) {
        char room[INDEX_BYTES];
        const fm_value *child = fm_child(&container, i);
        const fm_exclusion *exclusion = exclusion_of(at, i);
        fm_str part = part_of(w, &container, i, room);
        action what = action_for(w, at, child, exclusion);
        if (what == ENTER) {
            level inner = enter(w, at, child, exclusion);
            inner.name_length = (size_t)(fm_copy_bytes(w->prefix + prefix.length, part) - w->prefix);
            if (at->origin) inner.origin = trace(w->arena, inner.value, at->origin, i);
            fill(w, &inner);
        } else if (what != OMIT) {
            if (at->origin) w->flat.origins[w->flat.count] = trace(w->arena, child, at->origin, i);
            fm_field *field = &w->flat.fields[w->flat.count++];
            char *name = w->names;
            w->names = fm_copy_bytes(fm_copy_bytes(name, prefix), part);
            field->name = (fm_str){name, prefix.length + part.length};
            field->value = *child;
            if (what == NULLIFY) field->value = fm_null();
            if (exclusion && w->omit_excluded)
                field->value = fm_exclusion_without(w->arena, child, exclusion);
        }
    }
}

bool fm_flat_walk(const fm_flat_style *style, const fm_flat_source *source, const fm_step *step,
                  size_t *budget, fm_flat_fields *flat) {
    fm_arena *arena = step->scope.arena;
    walk w = {.style = style,
              .arena = arena,
              .omit_excluded = source->omit_excluded,
              .most_parts = style->max_depth ? (size_t)style->max_depth : SIZE_MAX,
              .budget = *budget,
              .flat = {.distinct = !style->gather, .plain = style->plain_separator}};
    level top = enter(&w, NULL, source->at->value, source->exclusion);
    if (!measure(&w, &top))
        return fm_fail(step->scope.error, FM_E_LIMIT_EXCEEDED,
                       "the flat names would take more than limits.message_size, %zu bytes",
                       (size_t)step->limits->message_size);
    *budget -= w.name_bytes + w.flat.count * FIELD_MARK_BYTES;

    w.flat.fields = FM_ARENA_ARRAY(arena, fm_field, w.flat.count);
    w.names = fm_arena_alloc(arena, w.name_bytes);
    w.prefix = fm_arena_alloc(arena, w.longest_prefix);
    if (source->trace) {
        w.flat.origins = FM_ARENA_ARRAY(arena, const fm_match *, w.flat.count);
        top.origin = trace(arena, top.value, source->at->parent, source->at->position);
    }
    w.flat.count = 0;
    fill(&w, &top);
    *flat = w.flat;
    return true;
}
