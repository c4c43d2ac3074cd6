/* The functions of all subjects. */
#pragma once

#include "core/expr/functions/function.h"

typedef struct {
    const char *title;
    const fm_function *functions;
} fm_function_subject;

/* Ends with {0}. */
extern const fm_function_subject fm_function_subjects[];

/* In any letter case; NULL if there is none. */
const fm_function *fm_function_named(fm_str name);
/* Ends with NULL. */
const char *const *fm_function_names(fm_arena *arena);
