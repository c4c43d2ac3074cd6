#include "core/config/syntax_error.h"

enum { LINES_LOOKED_BACK = 5 };

/* Counts from 0. Empty past the end. */
static fm_str line_of(fm_str text, size_t number) {
    const char *start = text.data, *end = text.data + text.length;
    for (;; number--) {
        const char *line_end = memchr(start, '\n', end - start);
        if (!number) return (fm_str){start, (line_end ? line_end : end) - start};
        if (!line_end) return FM_STR("");
        start = line_end + 1;
    }
}

static bool contains(fm_str text, const char *part) {
    return memmem(text.data, text.length, part, strlen(part)) != NULL;
}

static void encoding_error(fm_loader *loader, const yaml_parser_t *parser, fm_str yaml) {
    fm_node at = {.line = 1, .column = 1};
    for (size_t i = 0; i < parser->problem_offset && i < yaml.length; i++) {
        at.line += yaml.data[i] == '\n';
        at.column = yaml.data[i] == '\n' ? 1 : at.column + ((yaml.data[i] & 0xC0) != 0x80);
    }
    fm_mistake(loader, &at, "%s; save the file as plain text in the UTF-8 encoding", parser->problem);
}

static const char *likely_cause(const yaml_parser_t *parser, fm_str yaml) {
    size_t number = parser->problem_mark.line, column = parser->problem_mark.column;
    fm_str line = line_of(yaml, number);
    bool in_flow = parser->context && strstr(parser->context, "flow");
    if (column < line.length && line.data[column] == '\t') return "; indent with spaces, not tabs";
    if (contains(line, "\xC2\xA0")) return "; the line has a non-breaking space";
    /* After one, a key reads as text that runs on, and the fault shows a line or more later. */
    for (size_t earlier = number; earlier-- > 0 && number - earlier <= LINES_LOOKED_BACK;)
        if (contains(line_of(yaml, earlier), ":\xC2\xA0")) return "; a line above has a non-breaking space";
    if (contains(line, "```")) return "; remove the ``` lines of Markdown";
    if (in_flow && contains(line, "${")) return "; inside { } or [ ], quote a value that has a ${VARIABLE}";
    if (in_flow) return "; inside { } or [ ], quote a value that has any of , [ ] { } ?";
    if (strstr(parser->problem, "escape")) return "; a \\ is plain text only inside single quotes";
    if (strstr(parser->problem, "mapping values"))
        return "; check the indentation, and quote text that has ': '";
    return "; check the indentation, and quote a whole value that starts with a quote or a symbol";
}

void fm_syntax_error(fm_loader *loader, const yaml_parser_t *parser, fm_str yaml) {
    if (parser->error == YAML_MEMORY_ERROR) abort();
    if (parser->error == YAML_READER_ERROR) {
        encoding_error(loader, parser, yaml);
        return;
    }
    fm_node at = {.line = (int)parser->problem_mark.line + 1, .column = (int)parser->problem_mark.column + 1};
    const char *context = "";
    if (parser->context && parser->context_mark.line != parser->problem_mark.line)
        context = fm_arena_printf(loader->arena, " %s that starts on line %zu", parser->context,
                                  parser->context_mark.line + 1)
                      .data;
    fm_mistake(loader, &at, "invalid YAML: %s%s%s", parser->problem, context, likely_cause(parser, yaml));
}
