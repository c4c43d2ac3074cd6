#include "core/config/loader.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/config/secret.h"

enum { LONGEST_MESSAGE = 4096 };

/* One line, without secrets. */
static const char *printable(fm_loader *loader, fm_str message) {
    fm_buffer masked = {0};
    fm_secrets_mask(message, loader->secrets.items, loader->secrets.count, &masked);
    for (size_t i = 0; i < masked.length; i++)
        if ((unsigned char)masked.data[i] < ' ') masked.data[i] = ' ';
    fm_str line = fm_arena_copy(loader->arena, fm_utf8_prefix(fm_buffer_text(&masked), LONGEST_MESSAGE));
    fm_buffer_free(&masked);
    return line.data;
}

static void add(fm_loader *loader, const fm_node *at, bool warning, const char *format, va_list arguments) {
    char *message;
    if (vasprintf(&message, format, arguments) < 0) abort();
    /* What is wrong with a text whose variable is not set follows from that. */
    const char *cause = at && at->problem && !warning ? at->problem : message;
    fm_diagnostic diagnostic = {at ? at->line : 1, at ? at->column : 1, warning,
                                printable(loader, fm_str_of(cause))};
    FM_ARENA_PUSH(loader->arena, loader->diagnostics, diagnostic);
    loader->mistakes += !warning;
    free(message);
}

void fm_mistake(fm_loader *loader, const fm_node *at, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add(loader, at, false, format, arguments);
    va_end(arguments);
}

void fm_warning(fm_loader *loader, const fm_node *at, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add(loader, at, true, format, arguments);
    va_end(arguments);
}

static int by_position(const void *left, const void *right) {
    const fm_diagnostic *a = left, *b = right;
    if (a->line != b->line) return a->line - b->line;
    return a->column != b->column ? a->column - b->column : strcmp(a->message, b->message);
}

void fm_diagnostics_report(fm_loader *loader, const char *file_name, fm_buffer *report) {
    fm_diagnostic *all = loader->diagnostics.items;
    if (!all) return;
    qsort(all, loader->diagnostics.count, sizeof *all, by_position);
    for (size_t i = 0; i < loader->diagnostics.count; i++) {
        /* An anchor's mistake is found at each of its uses. */
        if (i && by_position(&all[i - 1], &all[i]) == 0) continue;
        fm_buffer_printf(report, "%s:%d:%d: %s%s\n", file_name, all[i].line, all[i].column,
                         all[i].warning ? "warning: " : "", all[i].message);
    }
}
