/* Fields are grouped by the first part of their names, each group by the next part, and so on. */
#include "core/record/map_builder.h"
#include "core/stage/branches.h"
#include "core/stage/list_style.h"
#include "core/stage/places.h"

enum { MANY_PARTS = 4096 };

typedef struct {
    fm_paths sources;
    fm_str separator;
    fm_list_style lists;
} unflatten;

static const fm_option options[] = {
    {.name = "source",
     .type = FM_OPTION_PATHS,
     .offset = offsetof(unflatten, sources),
     .fallback = "/",
     .help = "The map to rebuild: one path, or several in turn. A path may have wildcards."},
    {.name = "separator",
     .type = FM_OPTION_TEXT,
     .offset = offsetof(unflatten, separator),
     .fallback = ".",
     .help = "The text between the parts of a name."},
    {.name = "lists",
     .type = FM_OPTION_CHOICE,
     .offset = offsetof(unflatten, lists),
     .fallback = "brackets",
     .choices = FM_LIST_STYLE_CHOICES,
     .help = "`brackets` reads `a[0].b` as an item and `separator` reads `a.0.b` as one; `keep` builds only "
             "maps."},
    {0}};

static void prepare(void *config, fm_loader *loader, const fm_node *node) {
    const unflatten *self = config;
    if (!self->separator.length)
        fm_mistake(loader, fm_node_at(node, "separator"), "separator may not be empty");
}

/* A flat field, and how far its name has been read. */
typedef struct entry {
    const fm_field *field;
    const char *at;          /* NULL before the first part. */
    const char *segment_end; /* Indexes in brackets lie between `at` and here. */
    struct entry *next;      /* In its group. */
    uint16_t branches;       /* Those of the unions that are still ahead. */
} entry;

typedef struct {
    entry *first, *last;
} group;

typedef struct {
    const unflatten *self;
    fm_step *step;
    const fm_match *source;
    fm_arena scratch;
    size_t gaps_left; /* So that a[999999999] cannot fill the memory. */
} builder;

/* As flatten writes it: no sign and no leading zero. */
static bool read_index(fm_str text, size_t *index) {
    int64_t number;
    if (!fm_str_to_int64(text, &number) || (text.length > 1 && text.data[0] < '1')) return false;
    *index = (size_t)number;
    return true;
}

/* Where the run of [0][1] that ends a segment begins. */
static const char *first_bracket(const char *start, const char *end) {
    while (end > start && end[-1] == ']') {
        const char *open = memrchr(start, '[', (size_t)(end - start));
        size_t index;
        if (!open || !read_index((fm_str){open + 1, (size_t)(end - open) - 2}, &index)) break;
        end = open;
    }
    return end;
}

static const char *name_end(const entry *e) {
    return e->field->name.data + e->field->name.length;
}

static bool is_finished(const entry *e) {
    return e->at && e->at == name_end(e);
}

static bool at_bracket(const entry *e) {
    return e->at && e->at < e->segment_end;
}

static fm_str next_part(const unflatten *self, entry *e) {
    if (at_bracket(e)) {
        assert(e->at);
        const char *digits = e->at + 1, *close = rawmemchr(digits, ']');
        e->at = close + 1;
        return (fm_str){digits, (size_t)(close - digits)};
    }
    const char *start = e->at ? e->at + self->separator.length : e->field->name.data;
    const char *separator =
        memmem(start, (size_t)(name_end(e) - start), self->separator.data, self->separator.length);
    e->segment_end = separator ? separator : name_end(e);
    e->at = self->lists == FM_LISTS_BRACKETS ? first_bracket(start, e->segment_end) : e->segment_end;
    return (fm_str){start, (size_t)(e->at - start)};
}

static bool collide(const builder *b, const entry *first, const entry *second) {
    enum { SHOWN_BYTES = 400 };
    fm_str one = fm_utf8_prefix(first->field->name, SHOWN_BYTES);
    fm_str other = fm_utf8_prefix(second->field->name, SHOWN_BYTES);
    fm_match at = {&second->field->value, b->source, (size_t)(second->field - b->source->value->fields)};
    return fm_fail_at(b->step->scope.error, FM_E_COLLISION, fm_match_text(b->step->scope.arena, &at),
                      "'%.*s' and '%.*s' need different things in one place", FM_STR_ARG(one),
                      FM_STR_ARG(other));
}

/* The length of the list that these names index, or 0 if one is no index. */
static size_t list_length(const fm_map_builder *parts) {
    size_t length = 0;
    for (size_t i = 0, index; i < parts->count; i++) {
        if (!read_index(parts->fields[i].name, &index)) return 0;
        length = FM_MAX(length, index + 1);
    }
    return length;
}

/* A `length` of 0 makes a map. */
static bool make_container(builder *b, const fm_map_builder *parts, size_t length, fm_value *value) {
    fm_arena *arena = b->step->scope.arena;
    if (!length) {
        size_t size = parts->count * sizeof(fm_field);
        *value = fm_map(fm_arena_enlarge(arena, parts->fields, size, size), parts->count);
        return true;
    }
    if (length - parts->count > b->gaps_left)
        return fm_fail(b->step->scope.error, FM_E_LIMIT_EXCEEDED,
                       "the nulls before index %zu would take more than limits.message_size", length - 1);
    b->gaps_left -= length - parts->count;
    fm_value *items = fm_arena_zeroed(arena, length * sizeof *items);
    for (size_t i = 0, index; i < parts->count; i++)
        if (read_index(parts->fields[i].name, &index)) items[index] = parts->fields[i].value;
    *value = fm_list(items, length);
    return true;
}

/* The record or map that the entries came from. NULL if none of them knows, or they disagree. */
static const fm_type *take_branch(const group *groups, size_t count, const fm_type *declared) {
    if (!fm_has_branches(declared)) return fm_branches_take(declared, &(uint16_t){0});
    const fm_type *type = NULL;
    bool agree = true;
    for (size_t i = 0; i < count; i++) {
        for (entry *e = groups[i].first; e; e = e->next) {
            const fm_type *own = fm_branches_take(declared, &e->branches);
            agree &= !own || !type || own == type;
            if (own) type = own;
        }
    }
    return agree ? type : NULL;
}

/* Builds the value for entries whose names agree so far. `declared` may be NULL. */
static bool build(builder *b, entry *first, size_t depth, const fm_type *declared, fm_value *value) {
    bool bracketed = at_bracket(first);
    size_t count = 1;
    for (const entry *e = first->next; e; e = e->next, count++)
        if (is_finished(first) || is_finished(e) || at_bracket(e) != bracketed) return collide(b, first, e);
    if (is_finished(first)) {
        *value = first->field->value;
        value->branches = first->branches;
        return true;
    }
    if (!depth)
        return fm_fail(b->step->scope.error, FM_E_LIMIT_EXCEEDED,
                       "a name has more than %zu parts; raise limits.depth", (size_t)b->step->limits->depth);

    fm_arena_mark mark = fm_arena_save(&b->scratch);
    /* Until it is built, a part's value holds only the number of its group. */
    fm_map_builder parts = fm_map_builder_start(&b->scratch, 1);
    FM_VECTOR(group) groups = {0};
    for (entry *e = first, *next; e; e = next) {
        next = e->next;
        e->next = NULL;
        /* A map that has come this far is likely wide, and is spared its growing step by step. */
        if (groups.count == MANY_PARTS && groups.capacity < count) {
            fm_map_builder_reserve(&parts, count);
            groups.items = fm_arena_enlarge(&b->scratch, groups.items, sizeof(group) * MANY_PARTS,
                                            sizeof(group) * count);
            groups.capacity = count;
        }
        const fm_value *known =
            fm_map_builder_add(&parts, next_part(b->self, e), (fm_value){.length = (uint32_t)groups.count});
        if (!known || !groups.items) {
            FM_ARENA_PUSH(&b->scratch, groups, (group){e, e});
            continue;
        }
        groups.items[known->length].last->next = e;
        groups.items[known->length].last = e;
    }
    size_t length = bracketed || b->self->lists == FM_LISTS_SEPARATOR ? list_length(&parts) : 0;
    if (!bracketed && length != parts.count) length = 0;
    const fm_type *type =
        length ? fm_declared_array(declared) : take_branch(groups.items, groups.count, declared);
    for (size_t i = 0; i < groups.count; i++) {
        entry *head = groups.items[i].first;
        const fm_type *below = is_finished(head) ? NULL : fm_declared_type(type, parts.fields[i].name, i);
        if (!build(b, head, depth - 1, below, &parts.fields[i].value)) return false;
    }
    bool made = make_container(b, &parts, length, value);
    value->type = type;
    fm_arena_rewind(&b->scratch, mark);
    return made;
}

static bool rebuild(builder *b, const fm_value *map, fm_value *value) {
    *value = *map;
    if (map->kind != FM_MAP || !map->length) return true;
    entry *entries = FM_ARENA_ARRAY(&b->scratch, entry, map->length);
    bool is_list = b->self->lists == FM_LISTS_BRACKETS;
    for (size_t i = 0; i < map->length; i++) {
        entries[i] = (entry){.field = &map->fields[i], .next = i + 1 < map->length ? &entries[i + 1] : NULL};
        entries[i].branches = map->fields[i].value.branches;
        entry probe = entries[i];
        is_list = is_list && !next_part(b->self, &probe).length && at_bracket(&probe);
    }
    /* The names of a flattened list all start with an index, and not with an empty key. */
    for (size_t i = 0; is_list && i < map->length; i++)
        next_part(b->self, &entries[i]);
    return build(b, entries, (size_t)b->step->limits->depth, fm_record_type(map), value);
}

static bool unflatten_source(builder *b, const fm_path *path, fm_value *record) {
    const fm_scope *scope = &b->step->scope;
    fm_matches matches = {0};
    if (!fm_path_select(path, scope, record, &matches)) return false;
    if (!matches.count && !fm_check_spelling(scope, path, record)) return false;
    fm_edit *edits = FM_ARENA_ARRAY(scope->arena, fm_edit, matches.count);
    for (size_t i = 0; i < matches.count; i++) {
        edits[i] = (fm_edit){.at = matches.items[i]};
        b->source = matches.items[i];
        if (!rebuild(b, matches.items[i]->value, &edits[i].value)) return false;
    }
    *record = fm_edit_apply(scope->arena, record, edits, matches.count);
    return true;
}

static bool apply(const void *config, fm_step *step) {
    const unflatten *self = config;
    builder b = {self, step, .gaps_left = (size_t)step->limits->message_size / sizeof(fm_value)};
    fm_value record = *step->scope.record;
    bool built = true;
    for (size_t i = 0; built && i < self->sources.count; i++)
        built = unflatten_source(&b, self->sources.items[i], &record);
    fm_arena_free(&b.scratch);
    return built && fm_step_emit(step, &record);
}

const fm_stage_type fm_unflatten_stage = {
    .name = "unflatten",
    .summary = "Rebuilds nested maps and lists from flat names.",
    .details = "The inverse of `flatten`, but that a key which held the separator itself is split too. A "
               "source that is missing or no map is left alone. Names that need "
               "different things in one place, such as `a` and `a.b`, are a `collision`.\n\n"
               "With `lists: brackets`, an index that no name has becomes null. With `lists: separator`, "
               "numbers make a list only if they run from 0 without a gap, so `sales.2024` stays a map.\n\n"
               "After a `flatten` of an Avro record in place, the records, arrays and maps inside it get "
               "their names and attributes back. That includes which record of a union each was, down to 15 "
               "unions of two inside one another, or 3 of 32.",
    .example =
        {.options = "{}",
         .input = "{\"id\":7,\"customer.name\":\"Ada\",\"lines[0].sku\":\"A1\",\"lines[1].sku\":\"B2\"}",
         .output =
             "{\"id\":7,\"customer\":{\"name\":\"Ada\"},\"lines\":[{\"sku\":\"A1\"},{\"sku\":\"B2\"}]}"},
    .options = options,
    .config_size = sizeof(unflatten),
    .prepare = prepare,
    .apply = apply,
    .only_moves = true,
};
