#include "worker/cli/usage.h"

#include "worker/cli/arguments.h"
#include "worker/cli/command_list.h"

enum { PAGE_WIDTH = 100, MARGIN = 2 };

/* Up to the end of the text's line. The cursor is at `indent`. Gives the rest of the text. */
static const char *add_wrapped(const char *text, int indent, fm_buffer *out) {
    for (int column = indent; *text && *text != '\n';) {
        int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > PAGE_WIDTH) {
            fm_buffer_printf(out, "\n%*s", indent, "");
            column = indent;
        }
        int gap = column > indent;
        fm_buffer_printf(out, "%*s%.*s", gap, "", length, text);
        column += gap + length;
        text += length + strspn(text + length, " ");
    }
    fm_buffer_add_byte(out, '\n');
    return text + (*text == '\n');
}

void fm_usage_row(const char *name, int name_width, const char *text, fm_buffer *out) {
    fm_buffer_printf(out, "%*s%-*s", MARGIN, "", name_width + MARGIN, name);
    add_wrapped(text, name_width + 2 * MARGIN, out);
}

void fm_usage_paragraphs(const char *text, fm_buffer *out) {
    while (*text)
        text = add_wrapped(text, 0, out);
}

static const char *synopsis(fm_arena *arena, const fm_command *command) {
    const char *operands = command->operands ? command->operands : "";
    return fm_arena_printf(arena, "flatmill %s%s%s", command->name, *operands ? " " : "", operands).data;
}

static const char *spelling(fm_arena *arena, const fm_flag *flag) {
    const char *letter = flag->letter ? fm_arena_printf(arena, "-%c, ", flag->letter).data : "";
    const char *argument = flag->argument ? flag->argument : "";
    return fm_arena_printf(arena, "%s--%s%s%s", letter, flag->name, *argument ? " " : "", argument).data;
}

void fm_usage_overview(fm_buffer *out) {
    fm_buffer_add(out,
                  FM_STR("flatmill flattens, pivots, orders and merges records, on Kafka or in files.\n\n"
                         "Usage: flatmill COMMAND [ARGUMENT...]\n\nCommands:\n"));
    int width = 0;
    for (const fm_command *const *command = fm_commands; *command; command++)
        width = FM_MAX(width, (int)strlen((*command)->name));
    for (const fm_command *const *command = fm_commands; *command; command++)
        fm_usage_row((*command)->name, width, (*command)->summary, out);
    fm_buffer_add(out, FM_STR("\nTry: echo '{\"a\":{\"b\":1}}' | flatmill apply -e 'flatten: {}'\n"
                              "`flatmill COMMAND --help` lists a command's flags; `flatmill --version` "
                              "prints the version.\n"));
}

void fm_usage_of_command(const fm_command *command, fm_buffer *out) {
    fm_arena arena = {0};
    fm_buffer_printf(out, "Usage: %s [FLAG...]\n\n%s.\n\nFlags:\n", synopsis(&arena, command),
                     command->summary);
    const fm_flag *flags = fm_command_flags(&arena, command);
    int width = 0;
    for (const fm_flag *flag = flags; flag->name; flag++)
        width = FM_MAX(width, (int)strlen(spelling(&arena, flag)));
    for (const fm_flag *flag = flags; flag->name; flag++)
        fm_usage_row(spelling(&arena, flag), width, flag->help, out);
    fm_arena_free(&arena);
}
