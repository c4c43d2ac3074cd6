/* What a command is. A new one is a file that defines an fm_command, and a line in command_list.c. */
#pragma once

#include "core/pipeline/pipeline.h"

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
    size_t least_operands, most_operands;
    const fm_flag *flags;
    bool uses_kafka; /* Adds -b, -X and -F, which fm_cli_load_pipeline applies. */
    bool is_service; /* Its log has times. */
    fm_exit (*run)(const fm_arguments *arguments);
} fm_command;

/* Ends with NULL. */
extern const fm_command *const fm_commands[];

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

/* These print the diagnostics, hide the pipeline's secrets from the log, and give NULL after a mistake.
 * `use` is fm_pipeline_use flags; `arguments` may be NULL. */
fm_pipeline *fm_cli_load_pipeline(const char *path, unsigned use, const fm_arguments *arguments);
fm_pipeline *fm_cli_load_text(fm_str yaml, const char *shown_name, unsigned use,
                              const fm_arguments *arguments);
/* The pipeline that the -e flags make. */
fm_pipeline *fm_cli_load_stages(const fm_arguments *arguments);

/* Writes a report to standard output and empties it. False, after logging why, if that fails. */
bool fm_cli_print(fm_buffer *report);
