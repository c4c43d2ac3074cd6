/* What a command is. A new one is a file that defines an fm_command, and a line in command_list.c. */
#pragma once

#include "core/base/str.h"

typedef enum { FM_EXIT_DONE, FM_EXIT_FAILED, FM_EXIT_USAGE, FM_EXIT_DEAD_LETTERS } fm_exit;

/* A table ends with {0}. Every command also takes --help and --log-format. */
typedef struct {
    const char *name;     /* Without the dashes. */
    char letter;          /* Or 0. */
    const char *argument; /* Its name in the help, or NULL for a switch. */
    const char *help;
} fm_flag;

typedef struct fm_arguments fm_arguments;

typedef struct {
    const char *name;     /* One word, or two as in "dlq list". */
    const char *operands; /* For the help, such as "PIPELINE [FILE...]". */
    const char *summary;
    size_t min_operands, max_operands;
    const fm_flag *flags;
    bool uses_kafka; /* Adds -b, -X and -F, which fm_cli_load_pipeline applies. */
    bool is_service; /* Its log has times. */
    fm_exit (*run)(const fm_arguments *arguments);
} fm_command;
