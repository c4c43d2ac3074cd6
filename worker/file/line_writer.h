/* A line for each record, as an encoder writes it. */
#pragma once

#include "worker/file/format_writer.h"
#include "worker/file/output.h"

fm_file_writer *fm_line_writer_new(fm_encoder encoder, fm_output *output);
