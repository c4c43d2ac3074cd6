/* /a.b and /a/b both flatten to a.b, and users confuse them. The hint is the value that flattens to the
 * same name as the missing one. */
#include <inttypes.h>

#include "core/path/parser.h"

static fm_str after(fm_str text, size_t length) {
    return (fm_str){text.data + length, text.length - length};
}

/* Takes `[0]` or `.0`. */
static bool take_index(fm_str *rest, int64_t *index) {
    bool brackets = rest->data[0] == '[';
    if (!brackets && rest->data[0] != '.') return false;
    fm_str digits = {rest->data + 1, strspn(rest->data + 1, "-0123456789")};
    if (!fm_str_to_int64(digits, index) || (brackets && digits.data[digits.length] != ']')) return false;
    *rest = after(*rest, 1 + digits.length + brackets);
    return true;
}

/* Flat names are joined by `_` as often as by `.`. */
static bool starts_with_name(fm_str rest, fm_str name) {
    if (name.length > rest.length) return false;
    for (size_t i = 0; i < name.length; i++)
        if (name.data[i] != rest.data[i] && (name.data[i] != '_' || rest.data[i] != '.')) return false;
    return true;
}

/* `rest` is terminated. Returns the way to the value as text, or NULL. */
static const char *find(fm_arena *arena, const fm_match *at, fm_str rest) {
    if (!rest.length) return fm_match_text(arena, at);
    const fm_value *value = at->value;
    if (value->kind == FM_LIST) {
        fm_place_step step = {.is_index = true};
        size_t position;
        if (!take_index(&rest, &step.index) || !fm_place_step_find(&step, value, &position)) return NULL;
        return find(arena, &(fm_match){&value->items[position], at, position}, rest);
    }
    if (value->kind != FM_MAP || (rest.data[0] != '.' && at->parent)) return NULL;
    rest = after(rest, rest.data[0] == '.');
    for (size_t i = 0; i < value->length; i++) {
        const fm_field *field = &value->fields[i];
        if (!starts_with_name(rest, field->name)) continue;
        const char *found = find(arena, &(fm_match){&field->value, at, i}, after(rest, field->name.length));
        if (found) return found;
    }
    return NULL;
}

fm_str fm_path_flat_name(fm_arena *arena, const fm_path *path) {
    if (!path->place || !path->steps.count) return (fm_str){0};
    fm_buffer flat = {0};
    for (size_t i = 0; i < path->steps.count; i++) {
        const fm_place_step *step = &path->place[i];
        if (step->name.data)
            fm_buffer_printf(&flat, ".%.*s", FM_STR_ARG(step->name));
        else
            fm_buffer_printf(&flat, "[%" PRId64 "]", step->index);
    }
    bool has_parts = flat.length && strpbrk(flat.data + 1, ".[");
    fm_str name = has_parts ? fm_arena_copy(arena, fm_buffer_text(&flat)) : (fm_str){0};
    fm_buffer_free(&flat);
    return name;
}

const char *fm_path_hint(const fm_path *path, fm_arena *arena, const fm_value *root) {
    if (!path->flat_name.data || fm_place_get(path, root)) return "";
    const char *found = find(arena, &(fm_match){.value = root}, path->flat_name);
    return found ? fm_arena_printf(arena, " (did you mean %s?)", found).data : "";
}
