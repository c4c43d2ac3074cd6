/* The help on expressions' functions, from their tables. */
#pragma once

#include "core/base/buffer.h"
#include "core/expr/functions/function_list.h"

/* Every function's name and parameters, by subject. */
void fm_help_list_functions(fm_buffer *out);
void fm_help_describe_function(const fm_function *function, fm_buffer *out);
