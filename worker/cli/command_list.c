#include "worker/cli/command.h"

/* In the order of the help. */
#define COMMANDS(COMMAND) COMMAND(apply)

#define DECLARE(name) extern const fm_command fm_##name##_command;
COMMANDS(DECLARE)

#define ADDRESS(name) &fm_##name##_command,
const fm_command *const fm_commands[] = {COMMANDS(ADDRESS) NULL};
