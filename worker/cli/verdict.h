/* Compares what a case gave with what it expects. */
#pragma once

#include "worker/cli/trial.h"

/* Appends indented lines that say what differs; nothing if the case passes. */
void fm_verdict(fm_arena *arena, const fm_test_case *test, const fm_trial *trial, fm_buffer *out);
