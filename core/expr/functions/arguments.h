/* Reads a function's arguments. What fails has set the scope's error. */
#pragma once

#include "core/expr/compare.h"
#include "core/expr/functions/function.h"

bool fm_argument_values(const fm_call *call, size_t position, fm_values *values);
bool fm_argument(const fm_call *call, size_t position, fm_value *value);
/* Absent for null; a list or a map is wrong_type. Bytes are read as they are. */
bool fm_argument_text(const fm_call *call, size_t position, fm_str *text);
bool fm_value_as_text(const fm_call *call, size_t position, const fm_value *value, fm_str *text);
