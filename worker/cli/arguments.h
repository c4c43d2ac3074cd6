/* The command line after the command's name. */
#pragma once

#include "core/base/arena.h"
#include "core/base/error.h"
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

size_t fm_operand_count(const fm_arguments *arguments);
const char *fm_operand(const fm_arguments *arguments, size_t index);
/* How often the flag was given, and its argument each time. */
size_t fm_flag_count(const fm_arguments *arguments, const char *name);
const char *fm_flag_at(const fm_arguments *arguments, const char *name, size_t index);
/* The last argument given, or NULL. */
const char *fm_flag_text(const fm_arguments *arguments, const char *name);
/* Leaves `*number` alone if the flag is absent. False, after logging why, if it is out of range. */
bool fm_flag_number(const fm_arguments *arguments, const char *name, int64_t min, int64_t max,
                    int64_t *number);
