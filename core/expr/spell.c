#include "core/expr/spell.h"

#include <inttypes.h>

#include "core/expr/scanner.h"
#include "core/expr/syntax.h"

static bool needs_quotes(fm_str name) {
    for (size_t i = 0; i < name.length; i++)
        if (!fm_is_name_byte(name.data[i])) return true;
    return fm_str_starts_with(FM_STR(".."), name); /* The empty name, `.` and `..`. */
}

static void add_quoted(fm_buffer *out, fm_str name) {
    static const char raw[] = "\\'\n\r\t", escaped[] = "\\'nrt";
    fm_buffer_add_byte(out, '\'');
    for (size_t i = 0; i < name.length; i++) {
        const char *special = memchr(raw, name.data[i], sizeof raw - 1);
        if (special)
            fm_buffer_printf(out, "\\%c", escaped[special - raw]);
        else if (name.data[i])
            fm_buffer_add_byte(out, name.data[i]);
        else
            fm_buffer_add(out, FM_STR("\\u0000")); /* It would end the message. */
    }
    fm_buffer_add_byte(out, '\'');
}

static void add_name(fm_buffer *out, fm_str name, bool quote) {
    fm_buffer_add_byte(out, '/');
    if (quote || needs_quotes(name))
        add_quoted(out, name);
    else
        fm_buffer_add(out, name);
}

static void add_index(fm_buffer *out, int64_t index) {
    fm_buffer_printf(out, "%s[%" PRId64 "]", out->length ? "" : "/", index);
}

static void add_step(fm_buffer *out, const fm_path_step *step) {
    const fm_place_step *child = &step->child;
    int64_t number;
    if (step->any_depth) fm_buffer_add_byte(out, '/');
    if (step->kind == FM_STEP_CHILD && child->name.data) {
        /* Without its quotes, /'0' would select in a list too. */
        bool is_number = fm_str_to_int64(child->name, &number) && number >= 0;
        add_name(out, child->name, is_number && !child->is_index);
    } else if (step->kind == FM_STEP_CHILD) {
        add_index(out, child->index);
    } else if (step->brackets.data) {
        if (!out->length) fm_buffer_add_byte(out, '/');
        fm_buffer_add(out, step->brackets);
    } else {
        fm_buffer_add(out, FM_STR("/*"));
    }
}

static const char *finish(fm_arena *arena, fm_buffer *out) {
    const char *text = out->length ? fm_arena_copy(arena, fm_buffer_text(out)).data : "/";
    fm_buffer_free(out);
    return text;
}

const char *fm_path_spell(fm_arena *arena, const fm_path *path) {
    fm_buffer out = {0};
    if (path->climb == 0) fm_buffer_add_byte(&out, '.');
    for (size_t i = 0; path->climb != FM_CLIMB_TO_ROOT && i < path->climb; i++)
        fm_buffer_add(&out, i ? FM_STR("/..") : FM_STR(".."));
    for (size_t i = 0; i < path->steps.count; i++)
        add_step(&out, &path->steps.items[i]);
    return finish(arena, &out);
}

const char *fm_path_text(const fm_path *path) {
    return path->text;
}

static void add_match(fm_buffer *out, const fm_match *match) {
    if (!match->parent) return;
    add_match(out, match->parent);
    const fm_value *container = match->parent->value;
    if (container->kind == FM_MAP)
        add_name(out, container->fields[match->position].name, false);
    else
        add_index(out, (int64_t)match->position);
}

const char *fm_match_text(fm_arena *arena, const fm_match *match) {
    fm_buffer out = {0};
    add_match(&out, match);
    return finish(arena, &out);
}
