/* The command line after the command's name. Commands read it through command.h. */
#pragma once

#include "worker/cli/command.h"

typedef struct {
    const fm_flag *flag;
    const char *text;
} fm_given_flag;

struct fm_arguments {
    fm_arena arena;
    const fm_command *command;
    const fm_flag *flags;
    FM_VECTOR(fm_given_flag) given;
    FM_VECTOR(const char *) operands;
};

/* Its own flags, then those that it shares with others. */
const fm_flag *fm_command_flags(fm_arena *arena, const fm_command *command);

/* `words` starts with the last word of the command and ends with NULL. Flags may stand anywhere before "--".
 * Call it once, and free the arena even after a failure. */
bool fm_arguments_parse(fm_arguments *arguments, const fm_command *command, char **words, fm_error *error);
