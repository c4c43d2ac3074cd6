/* Reports on standard output. */
#pragma once

#include "core/base/buffer.h"

/* Writes a report to standard output and empties it. False, after logging why, if that fails. */
bool fm_cli_print(fm_buffer *report);
