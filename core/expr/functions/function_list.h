/* The functions of all subjects. */
#pragma once

#include "core/expr/functions/function.h"

/* In any letter case; NULL if there is none. */
const fm_function *fm_function_named(fm_str name);
/* All functions, separated by commas. */
const char *fm_function_names(fm_arena *arena);
