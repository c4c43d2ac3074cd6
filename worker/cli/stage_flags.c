#include "worker/cli/stage_flags.h"

#include "worker/cli/arguments.h"

enum { FIRST_LINE = 2, INDENT = 2 };

void fm_stage_flags_write(const fm_arguments *arguments, fm_buffer *yaml) {
    fm_buffer_add(yaml, FM_STR("stages:"));
    for (size_t i = 0; i < fm_flag_count(arguments, "stage"); i++) {
        fm_buffer_add(yaml, FM_STR("\n- "));
        for (const char *at = fm_flag_at(arguments, "stage", i); *at; at++)
            fm_buffer_add(yaml, *at == '\n' ? FM_STR("\n  ") : (fm_str){at, 1});
    }
}

typedef struct {
    size_t flag;
    long line, column;
    bool has_lines;
} position;

/* A position past the last flag is that flag's end. */
static position in_flags(const fm_arguments *arguments, long line, long column) {
    position at = {.line = FM_MAX(line - FIRST_LINE + 1, 1), .column = FM_MAX(column - INDENT, 1)};
    for (;; at.flag++) {
        long lines = 1, end = 1;
        for (const char *byte = fm_flag_at(arguments, "stage", at.flag); *byte; byte++) {
            lines += *byte == '\n';
            end = *byte == '\n' ? 1 : end + ((*byte & 0xC0) != 0x80);
        }
        at.has_lines = lines > 1;
        if (at.line <= lines) return at;
        if (at.flag + 1 == fm_flag_count(arguments, "stage"))
            return (position){at.flag, lines, end, at.has_lines};
        at.line -= lines;
    }
}

static void add_line(fm_buffer *out, position at) {
    fm_buffer_printf(out, "-e %zu", at.flag + 1);
    if (at.has_lines) fm_buffer_printf(out, ", line %ld", at.line);
}

/* A message may point to a second place, as "on line 3". */
static void add_message(const fm_arguments *arguments, const char *start, const char *end, fm_buffer *out) {
    static const char pointer[] = " on line ";
    const char *found = memmem(start, (size_t)(end - start), pointer, strlen(pointer));
    char *rest;
    long line = found ? strtol(found + strlen(pointer), &rest, 10) : 0;
    if (line) {
        fm_buffer_printf(out, "%.*s in ", (int)(found - start), start);
        add_line(out, in_flags(arguments, line, 1));
        start = rest;
    }
    fm_buffer_add(out, (fm_str){start, (size_t)(end - start)});
}

void fm_stage_flags_locate(const fm_arguments *arguments, fm_str report, fm_buffer *out) {
    while (report.length) {
        char *message;
        long line = strtol(report.data + 1, &message, 10);
        position at = in_flags(arguments, line, strtol(message + 1, &message, 10));
        const char *end = strchr(message, '\n') + 1;
        add_line(out, at);
        fm_buffer_printf(out, ", column %ld", at.column);
        add_message(arguments, message, end, out);
        report = (fm_str){end, report.length - (size_t)(end - report.data)};
    }
}
