#include "worker/cli/render/display.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/codec/json/json.h"

enum { USUAL_WIDTH = 100, LEAST_WIDTH = 40, INDENT_STEP = 2 };

size_t fm_display_width(void) {
    struct winsize terminal = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
    return terminal.ws_col ? FM_MAX(terminal.ws_col, LEAST_WIDTH) : USUAL_WIDTH;
}

const char *fm_display_count(fm_arena *arena, uint64_t count, const char *noun) {
    return fm_arena_printf(arena, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s").data;
}

/* The bytes that the first `count` characters take. */
static size_t length_of_characters(fm_str text, size_t count) {
    size_t at = 0;
    for (; at < text.length && count; count--) {
        size_t length = fm_utf8_character(text.data + at, text.data + text.length);
        at += FM_MAX(length, 1);
    }
    return at;
}

const char *fm_display_text(fm_arena *arena, fm_str text, size_t width) {
    bool is_cut = length_of_characters(text, width) < text.length;
    if (is_cut) text.length = length_of_characters(text, width - strlen("..."));
    fm_buffer line = {0};
    fm_buffer_add_printable(&line, text);
    if (is_cut) fm_buffer_add(&line, FM_STR("..."));
    const char *shown = fm_arena_copy(arena, fm_buffer_text(&line)).data;
    fm_buffer_free(&line);
    return shown;
}

const char *fm_display_value(fm_arena *arena, const fm_value *value, size_t width) {
    fm_buffer json = {0};
    fm_json_write(value, &json);
    const char *shown = fm_display_text(arena, fm_buffer_text(&json), width);
    fm_buffer_free(&json);
    return shown;
}

typedef struct {
    fm_layout layout;
    fm_arena arena;
    fm_buffer *out;
    size_t lines;
} printer;

static void add_line(printer *page, size_t indent, const char *label, fm_str text, const char *end) {
    size_t max_lines = page->layout.max_lines;
    if (++page->lines > max_lines && max_lines) return;
    fm_str line = fm_arena_printf(&page->arena, "%*s%s%.*s%s", (int)indent, "", label, FM_STR_ARG(text), end);
    fm_buffer_printf(page->out, "%s\n",
                     fm_display_text(&page->arena, line, max_lines ? page->layout.width : SIZE_MAX));
}

static void add_value(printer *page, size_t indent, const char *label, const fm_value *value,
                      const char *end) {
    fm_arena_mark mark = fm_arena_save(&page->arena);
    if (!fm_is_container(value) || !value->length ||
        indent + strlen(label) + fm_json_size(value) + strlen(end) <= page->layout.width) {
        add_line(page, indent, label, fm_json_text(&page->arena, value), end);
        fm_arena_rewind(&page->arena, mark);
        return;
    }
    bool is_map = value->kind == FM_MAP;
    add_line(page, indent, label, is_map ? FM_STR("{") : FM_STR("["), "");
    for (size_t i = 0; i < value->length; i++) {
        fm_value name = fm_string(is_map ? value->fields[i].name : FM_STR(""));
        const char *child_label =
            is_map ? fm_arena_printf(&page->arena, "%s: ", fm_json_text(&page->arena, &name).data).data : "";
        add_value(page, indent + INDENT_STEP, child_label, fm_child(value, i),
                  i + 1 < value->length ? "," : "");
        fm_arena_rewind(&page->arena, mark);
    }
    add_line(page, indent, "", is_map ? FM_STR("}") : FM_STR("]"), end);
}

void fm_display_record(const fm_value *record, fm_layout layout, fm_buffer *out) {
    printer page = {.layout = layout, .out = out};
    add_value(&page, layout.indent, "", record, "");
    if (layout.max_lines && page.lines > layout.max_lines)
        fm_buffer_printf(out, "%*s... %s\n", (int)layout.indent + INDENT_STEP, "",
                         fm_display_count(&page.arena, page.lines - layout.max_lines, "more line"));
    fm_arena_free(&page.arena);
}
