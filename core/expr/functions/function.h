/* What a function is. A new one is a row in its subject's table; a new subject is a file here, and a line
 * in function_list.c. */
#pragma once

#include "core/expr/match.h"
#include "core/expr/regex.h"
#include "core/expr/scope.h"
#include "core/expr/syntax.h"

typedef struct {
    struct fm_run *run;
    const fm_scope *scope;
    const fm_term *term;
    const fm_match *current;
    fm_arena *arena;
    bool *read_binary; /* Set once an argument has given bytes that are not UTF-8. */
} fm_call;

/* `result` starts as null. A table ends with {0}. */
typedef struct fm_function {
    const char *name;
    bool (*call)(const fm_call *call, fm_value *result);
    size_t arguments;
    bool takes_more;
    fm_regex_mode pattern; /* Set if the second argument is one. */
    bool needs_group;      /* It has a meaning only in a merge's complete_when. */
} fm_function;
