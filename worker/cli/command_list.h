/* Every command, in the order of the help. */
#pragma once

#include "worker/cli/command.h"

/* Ends with NULL. */
extern const fm_command *const fm_commands[];
