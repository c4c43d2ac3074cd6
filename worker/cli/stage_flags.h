/* The -e flags as a pipeline file, and that file's positions as the user typed them. */
#pragma once

#include "core/base/buffer.h"
#include "worker/cli/command.h"

void fm_stage_flags_write(const fm_arguments *arguments, fm_buffer *yaml);
/* Copies the loader's report on that text, whose lines start with ":line:column: ", so that they start with
 * the flag's number and the column in the flag. */
void fm_stage_flags_locate(const fm_arguments *arguments, fm_str report, fm_buffer *out);
