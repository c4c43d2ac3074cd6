/* The grammar of JSON. */
#pragma once

#include "core/codec/json/input.h"
#include "core/record/value.h"

/* Reads the value at `at`. */
const char *fm_json_parse(fm_json_input *input, const char *at, size_t depth, fm_value *value);
