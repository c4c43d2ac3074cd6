/* The strings that need more than a scan: those with escapes or characters beyond ASCII. */
#pragma once

#include "core/codec/json/input.h"
#include "core/record/value.h"

/* Reads a string whose text begins at `start` and is plain ASCII up to `at`. */
const char *fm_json_parse_string(fm_json_input *input, const char *start, const char *at, fm_value *value);
