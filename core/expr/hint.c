/* A path is cut into parts at each step and at each separator in its names. The search then lets any run of
 * parts be one field's name. */
#include "core/expr/hint.h"

#include <ctype.h>

#include "core/expr/evaluate.h"
#include "core/expr/map_index.h"
#include "core/expr/spell.h"

typedef struct {
    fm_str name;  /* Absent where `step` picks by index, by a list or by `*`. */
    fm_str joint; /* What stands before it in the step's name; absent in a step's first part. */
    const fm_path_step *step;
    fm_str letters; /* Its own and the next parts', up to a wildcard: they narrow the search of a wide map. */
} name_part;

struct fm_path_parts {
    fm_path_context context;
    FM_VECTOR(name_part) parts;
    bool any_depth;
};

static fm_str after(fm_str text, size_t length) {
    return (fm_str){text.data + length, text.length - length};
}

/* What parts a flat name at the start of `rest`, as the `].` in a[0].b does. Empty if nothing does. */
static fm_str joint_at(const fm_path_context *context, fm_str rest) {
    size_t bracket = rest.length && rest.data[0] == ']';
    fm_str next = after(rest, bracket);
    size_t length = next.length && (next.data[0] == '.' || next.data[0] == '[');
    for (size_t i = 0; i < context->separator_count; i++)
        if (fm_str_starts_with(next, context->separators[i]))
            length = FM_MAX(length, context->separators[i].length);
    return (fm_str){rest.data, length || !next.length ? bracket + length : 0};
}

static fm_str first_part(const fm_path_context *context, fm_str rest) {
    size_t length = 0;
    while (length < rest.length && !joint_at(context, after(rest, length)).length)
        length++;
    return (fm_str){rest.data, length};
}

/* The name of a flattened list's item starts with a bracket. */
static fm_str without_bracket(fm_str name) {
    return after(name, name.length && name.data[0] == '[');
}

static bool is_used_up(fm_str rest) {
    return !rest.length || fm_str_equal(rest, FM_STR("]"));
}

static void add_parts(fm_arena *arena, struct fm_path_parts *cut, const fm_path_step *step) {
    if (step->kind != FM_STEP_CHILD || !step->child.name.data) {
        FM_ARENA_PUSH(arena, cut->parts, (name_part){.step = step});
        return;
    }
    for (fm_str rest = without_bracket(step->child.name), joint = {0};; rest = after(rest, joint.length)) {
        fm_str name = first_part(&cut->context, rest);
        FM_ARENA_PUSH(arena, cut->parts, (name_part){name, joint, .step = step});
        rest = after(rest, name.length);
        if (is_used_up(rest)) return;
        joint = joint_at(&cut->context, rest);
    }
}

static bool starts_descent(const name_part *part) {
    return part->step->any_depth && !part->joint.data;
}

static bool is_letter(char byte) {
    return isalnum((unsigned char)byte);
}

/* Whether the name agrees with them as far as both go, whatever stands between its letters. */
static bool has_letters(fm_str letters, fm_str name) {
    for (size_t i = 0, next = 0; i < name.length && next < letters.length; i++)
        if (is_letter(name.data[i]) && name.data[i] != letters.data[next++]) return false;
    return true;
}

static void gather_letters(fm_arena *arena, struct fm_path_parts *cut) {
    for (size_t i = 0; i < cut->context.separator_count; i++)
        if (!has_letters(FM_STR("."), cut->context.separators[i])) return; /* They would get in between. */
    size_t room = 1;
    for (size_t i = 0; i < cut->parts.count; i++)
        room += cut->parts.items[i].name.length;
    char *end = (char *)fm_arena_alloc(arena, room) + room, *start = end;
    for (size_t i = cut->parts.count; i-- > 0;) {
        name_part *part = &cut->parts.items[i];
        for (size_t at = part->name.length; at-- > 0;)
            if (is_letter(part->name.data[at])) *--start = part->name.data[at];
        if (!part->name.data || starts_descent(part)) end = start;
        part->letters = (fm_str){start, (size_t)(end - start)};
    }
}

static const fm_path *without_conditions(fm_arena *arena, const fm_path *path) {
    fm_path *plain = FM_ARENA_NEW(arena, fm_path);
    *plain = (fm_path){.text = path->text, .climb = path->climb};
    for (size_t i = 0; i < path->steps.count; i++)
        if (path->steps.items[i].kind != FM_STEP_CONDITION)
            FM_ARENA_PUSH(arena, plain->steps, path->steps.items[i]);
    return plain->steps.count < path->steps.count ? plain : NULL;
}

/* A value that a condition turns down was still spelled rightly. */
static const fm_path *spelled(const fm_path *path) {
    return path->unconditional ? path->unconditional : path;
}

static bool names_one_field(const fm_path *path) {
    for (size_t i = 0; i < path->steps.count; i++)
        if (path->steps.items[i].kind != FM_STEP_CHILD || path->steps.items[i].any_depth) return false;
    return true;
}

void fm_path_set_context(const fm_path *path, fm_arena *arena, fm_path_context context) {
    struct fm_path_parts *cut = FM_ARENA_NEW(arena, struct fm_path_parts);
    cut->context = context;
    size_t descents = 0;
    for (size_t i = 0; i < path->steps.count; i++) {
        descents += path->steps.items[i].any_depth;
        if (path->steps.items[i].kind != FM_STEP_CONDITION) add_parts(arena, cut, &path->steps.items[i]);
    }
    cut->any_depth = descents;
    /* Many names end in .id by nature, so `//` is suspect only after a flatten. Each further `//` would
     * multiply the search. */
    bool is_suspect = descents ? descents == 1 && context.follows_flatten
                               : cut->parts.count > (context.removes && context.follows_flatten ? 0 : 1);
    /* A lone wildcard takes flat names as it takes any other. */
    if (cut->parts.count == 1 && cut->parts.items[0].step->kind == FM_STEP_ALL) is_suspect = false;
    if (is_suspect) gather_letters(arena, cut);
    ((fm_path *)path)->parts = is_suspect ? cut : NULL;
    ((fm_path *)path)->unconditional = without_conditions(arena, path);
}

bool fm_path_may_select_too_few(const fm_path *path) {
    return path->parts && path->parts->any_depth;
}

typedef struct {
    const fm_path *path;
    const fm_path_context *context;
    const name_part *end;
    const fm_scope *scope; /* NULL to ignore the siblings. */
    fm_arena *arena;
    const fm_value *root;
    bool knows_selected;
    FM_VECTOR(uintptr_t) selected; /* The addresses of the siblings' values, in order. */
} search;

static int by_address(const void *left, const void *right) {
    uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

static void select_siblings(search *s) {
    fm_matches matches = {0};
    for (size_t i = 0; i < s->context->sibling_count; i++) {
        const fm_path *sibling = s->context->siblings[i];
        /* Another's wildcard answers only for what its condition takes. */
        if (sibling == s->path || names_one_field(spelled(sibling))) sibling = spelled(sibling);
        /* A condition that fails is reported when its own path is used. */
        (void)fm_run_path(sibling, s->scope, s->root, &matches);
    }
    for (size_t i = 0; i < matches.count; i++)
        FM_ARENA_PUSH(s->arena, s->selected, (uintptr_t)matches.items[i]->value);
    if (matches.count) qsort(s->selected.items, s->selected.count, sizeof(uintptr_t), by_address);
    s->knows_selected = true;
}

static const char *text_if_overlooked(search *s, const fm_match *found) {
    if (s->scope && !s->knows_selected) select_siblings(s);
    for (const fm_match *at = found; at && s->selected.count; at = s->context->removes ? at->parent : NULL)
        if (bsearch(&(uintptr_t){(uintptr_t)at->value}, s->selected.items, s->selected.count,
                    sizeof(uintptr_t), by_address))
            return NULL;
    return fm_match_text(s->arena, found);
}

/* A flat name does not tell its list's length, so an index from the end may be any. */
static bool picks_index(const fm_path_step *step, int64_t index) {
    if (step->kind == FM_STEP_CHILD) return step->child.index < 0 || step->child.index == index;
    for (size_t i = 0; i < step->selectors.count; i++) {
        const fm_selector *one = &step->selectors.items[i];
        int64_t first = one->first.index, last = one->is_range ? one->last : first;
        if (one->first.is_index && index >= first && (last < 0 || index <= last)) return true;
    }
    return step->kind == FM_STEP_ALL;
}

static bool picks_name(const fm_path_step *step, fm_str name) {
    for (size_t i = 0; i < step->selectors.count; i++)
        if (step->selectors.items[i].first.name.data &&
            fm_str_equal(step->selectors.items[i].first.name, name))
            return true;
    int64_t index;
    return step->kind == FM_STEP_ALL || (fm_str_to_int64(name, &index) && picks_index(step, index));
}

static const char *find_below(search *s, const fm_match *at, const name_part *part, bool differs);

static const char *find_in_name(search *s, const fm_match *at, fm_str rest, const name_part *part,
                                bool differs);

/* For a part after `//`: tries it at each later part of the name, and below the field. */
static const char *find_deeper(search *s, const fm_match *at, fm_str rest, const name_part *part,
                               bool differs) {
    const char *found = NULL;
    while (!found) {
        rest = after(rest, first_part(s->context, rest).length);
        if (is_used_up(rest)) return find_below(s, at, part, differs);
        rest = after(rest, joint_at(s->context, rest).length);
        found = find_in_name(s, at, rest, part, true);
    }
    return found;
}

/* Matches the parts from `part` on with `rest`, the end of the name of the field `at`. `differs` says that
 * the way so far is not spelled as the path is. */
static const char *find_in_name(search *s, const fm_match *at, fm_str rest, const name_part *part,
                                bool differs) {
    fm_str name = part->name.data ? part->name : first_part(s->context, rest);
    if (!(part->name.data ? fm_str_starts_with(rest, name) : picks_name(part->step, name))) return NULL;
    rest = after(rest, name.length);
    part++;
    if (is_used_up(rest)) return find_below(s, at, part, differs);

    fm_str joint = joint_at(s->context, rest);
    /* Whatever flattened the input may have joined its names by `_`. */
    if (!joint.length && rest.data[0] == '_' && s->path->place) joint.length = 1;
    if (!joint.length) return NULL;
    bool is_natural = fm_str_equal(joint, FM_STR("_"));
    if (part == s->end)
        return s->context->removes && s->context->follows_flatten && !is_natural ? text_if_overlooked(s, at)
                                                                                 : NULL;
    /* Beside a field `user`, user_id is a field of its own. */
    const fm_value *map = at->parent->value;
    const char *start = map->fields[at->position].name.data;
    if (is_natural && !part->joint.data && fm_map_get(map, (fm_str){start, (size_t)(rest.data - start)}))
        return NULL;
    differs = differs || !fm_str_equal(joint, part->joint);
    rest = after(rest, joint.length);
    const char *found = find_in_name(s, at, rest, part, differs);
    return found || !starts_descent(part) ? found : find_deeper(s, at, rest, part, differs);
}

static const char *find_at_child(search *s, const fm_match *child, const name_part *part, bool differs) {
    const fm_value *parent = child->parent->value;
    if (parent->kind == FM_MAP)
        return find_in_name(s, child, without_bracket(parent->fields[child->position].name), part, differs);
    int64_t index, position = (int64_t)child->position;
    bool is_picked = part->name.data ? fm_str_to_int64(part->name, &index) && index == position
                                     : picks_index(part->step, position);
    return is_picked ? find_below(s, child, part + 1, differs) : NULL;
}

static const char *find_below(search *s, const fm_match *at, const name_part *part, bool differs) {
    if (part == s->end) return differs ? text_if_overlooked(s, at) : NULL;
    const fm_value *value = at->value;
    if (!fm_is_container(value)) return NULL;
    bool is_wide = value->kind == FM_MAP && value->length >= FM_WIDE_FIELDS && part->letters.length;
    fm_map_index *index = is_wide ? fm_map_index_for(value) : NULL;
    fm_positions likely = index ? fm_map_index_filter(index, has_letters, part->letters) : (fm_positions){0};
    size_t indexed = index ? fm_map_index_length(index) : 0;
    const char *found = NULL;
    for (size_t n = 0; !found && n < likely.count + value->length - indexed; n++) {
        size_t i = n < likely.count ? likely.items[n] : indexed + n - likely.count;
        fm_match child = {fm_child(value, i), at, i};
        found = find_at_child(s, &child, part, differs || part->joint.data);
        if (found || !starts_descent(part)) continue;
        found =
            find_deeper(s, &child, value->kind == FM_MAP ? value->fields[i].name : FM_STR(""), part, differs);
    }
    return found;
}

static const char *find(const fm_path *path, const fm_scope *scope, fm_arena *arena, const fm_value *root) {
    const struct fm_path_parts *cut = path->parts;
    if (!cut || (path->place && fm_place_get(path, root))) return NULL;
    fm_matches matches = {0};
    bool may_select = scope && !path->place && !cut->any_depth;
    if (may_select && fm_run_path(spelled(path), scope, root, &matches) && matches.count) return NULL;
    search s = {path, &cut->context, cut->parts.items + cut->parts.count, scope, arena, .root = root};
    return find_below(&s, &(fm_match){.value = root}, cut->parts.items, false);
}

const char *fm_path_other_spelling(const fm_path *path, const fm_scope *scope, const fm_value *root) {
    return find(path, scope, scope->arena, root);
}

const char *fm_path_likely_meant(const fm_path *path, fm_arena *arena, const fm_value *root) {
    return find(path, NULL, arena, root);
}
