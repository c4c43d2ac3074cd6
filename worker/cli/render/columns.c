#include "worker/cli/render/columns.h"

#include <stdarg.h>
#include <stdio.h>

#include "worker/cli/render/display.h"

enum { LONGEST_CELL = 2048, GAP = 2 };

void fm_columns_add(fm_columns *table, const char *format, ...) {
    char text[LONGEST_CELL];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *cell = fm_display_text(&table->arena, fm_str_of(text), SIZE_MAX);
    FM_ARENA_PUSH(&table->arena, table->cells, cell);
}

void fm_columns_add_all(fm_columns *table, const char *const *texts) {
    for (; *texts; texts++)
        fm_columns_add(table, "%s", *texts);
}

static int characters(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xC0) != 0x80;
    return count;
}

void fm_columns_finish(fm_columns *table, fm_buffer *out) {
    size_t count = strlen(table->alignment);
    assert(count);
    int *widths = fm_arena_zeroed(&table->arena, count * sizeof *widths);
    for (size_t i = 0; i < table->cells.count; i++)
        widths[i % count] = FM_MAX(widths[i % count], characters(table->cells.items[i]));
    for (size_t i = 0; i < table->cells.count; i++) {
        const char *cell = table->cells.items[i];
        size_t column = i % count;
        int padding = widths[column] - characters(cell);
        int before = table->alignment[column] == 'r' ? padding : 0;
        fm_buffer_printf(out, "%*s%s%*s", before, "", cell, padding - before + GAP, "");
        if (column + 1 < count) continue;
        while (out->length && out->data[out->length - 1] == ' ')
            out->length--;
        fm_buffer_add_byte(out, '\n');
    }
    fm_arena_free(&table->arena);
}
