/* Compares what a case gave with what it expects. */
#pragma once

#include "worker/cli/test_runner.h"

/* Appends indented lines that say what differs; nothing if the case passes. */
void fm_test_report(fm_arena *arena, const fm_test_case *test, const fm_test_output *actual, fm_buffer *out);
