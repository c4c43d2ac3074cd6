/* The help on commands, from their tables. */
#pragma once

#include "core/base/buffer.h"
#include "worker/cli/command.h"

void fm_usage_overview(fm_buffer *out);
void fm_usage_of_command(const fm_command *command, fm_buffer *out);

/* Appends `text` as the right-hand column of a list, wrapped between words. */
void fm_usage_row(const char *name, int name_width, const char *text, fm_buffer *out);
void fm_usage_paragraphs(const char *text, fm_buffer *out);
