#include "core/stage/flatten/walk.h"

#include "core/base/copy.h"
#include "core/record/type.h"
#include "core/stage/branches.h"

#define INLINE static inline __attribute__((always_inline))

enum {
    FIELD_MARK_BYTES = 4, /* The least that JSON adds to a name: "":0 */
    INDEX_BYTES = 12,     /* [4294967295] */
    COMPARED_SIBLINGS = 128,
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

static bool walk_noting_branches(walk *w, const level *inner, size_t position) {
    size_t first = w->fields.count;
    if (!walk_container(w, inner)) return false;
    uint16_t outer;
    bool known = branches_into(inner->parent->value, position, inner->value, &outer);
    for (size_t i = first; (outer || !known) && i < w->fields.count; i++) {
        fm_value *value = &w->fields.items[i].value;
        value->branches = known ? fm_branches_join(outer, value->branches) : 0;
    }
    return true;
}

static bool take_child(walk *w, const level *at, size_t position, size_t prefix_length, fm_str part) {
    const fm_value *child = fm_child(at->value, position);
    const fm_mark *exclusion = fm_mark_below(at->exclusion, position);
    action what = action_for(w, at, child, exclusion);
    if (what == OMIT) return true;
    if (what == ENTER) {
        if (w->distinct && may_share_names(w, at->value, part)) w->distinct = false;
        level inner = enter(w, at, child, exclusion);
        inner.name_length = extend_prefix(w, prefix_length, part);
        if (at->origin) inner.origin = trace(w->arena, inner.value, at->origin, position);
        return at->value->type ? walk_noting_branches(w, &inner, position) : walk_container(w, &inner);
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
        char room[INDEX_BYTES];
        for (size_t i = 0; i < container->length; i++)
            if (!take_child(w, at, i, prefix_length, index_part(w->style, i, room))) return false;
        return true;
    }
    w->plain &= container->plain;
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

bool fm_flat_walk(const fm_flat_style *style, const fm_flat_source *source, const fm_step *step,
                  size_t *budget, fm_flat_fields *flat) {
    fm_arena *arena = step->scope.arena;
    fm_field first_fields[FIRST_FIELDS];
    char first_prefix[FIRST_PREFIX_BYTES];
    walk w = {.style = style,
              .arena = arena,
              .omit_excluded = source->omit_excluded,
              .distinct = !style->gather,
              .plain = style->plain_separator,
              .max_parts = style->max_depth ? (size_t)style->max_depth : SIZE_MAX,
              .budget = *budget,
              .prefix = first_prefix,
              .prefix_capacity = sizeof first_prefix,
              .fields = {.items = first_fields, .capacity = FIRST_FIELDS}};
    level top = enter(&w, NULL, source->at->value, source->exclusion);
    if (source->trace) top.origin = trace(arena, top.value, source->at->parent, source->at->position);
    if (!walk_container(&w, &top))
        return fm_fail(step->scope.error, FM_E_LIMIT_EXCEEDED,
                       "the flat names would take more than limits.message_size, %zu bytes",
                       (size_t)step->limits->message_size);
    *budget = w.budget;
    size_t size = w.fields.count * sizeof(fm_field);
    if (w.fields.items == first_fields) w.fields.items = fm_arena_enlarge(arena, first_fields, size, size);
    *flat = (fm_flat_fields){w.fields.items, w.origins.items, w.fields.count, w.distinct, w.plain};
    return true;
}
