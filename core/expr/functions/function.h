/* What a function is. A new one is a row in its subject's table; a new subject is a file here, and a line
 * in function_list.c. The row drives parsing, `help`, completion and the manual. */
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

/* A call that has just been parsed, so that its literal arguments are checked and compiled once. */
typedef struct {
    fm_arena *arena; /* Lives as long as the expression. */
    fm_term *term;   /* Its `prepared` takes what was compiled, which any thread may then read. */
    fm_error *error;
    size_t wrong_argument; /* Set on failure, for the position in the message. */
} fm_preparation;

/* `result` starts as null. A table ends with {0}. */
typedef struct fm_function {
    const char *name;
    bool (*call)(const fm_call *call, fm_value *result);
    size_t arguments, optional_arguments;
    bool takes_more;
    bool (*prepare)(fm_preparation *preparation);
    fm_regex_mode pattern;  /* Set if the second argument is one. */
    bool needs_group;       /* It has a meaning only in a merge's complete_when. */
    bool expects_missing;   /* It is about missing fields, so /line-2 is not taken for a subtraction. */
    const char *parameters; /* As in "text, separator[, limit]". */
    const char *help;       /* What it gives. */
    struct {
        const char *expression, *record, *value; /* The last two as JSON. A test runs it. */
    } example;
} fm_function;
