/* Private to this folder: running paths and expressions. What fails has set the scope's error. */
#pragma once

#include "core/expr/regex.h"
#include "core/expr/syntax.h"
#include "core/record/map_builder.h"

/* The values that a term stands for. */
typedef struct {
    const fm_value *items;
    size_t count;
    fm_value computed; /* `items` may point here, so the struct is never copied. */
    /* For values that are compared again and again: where their index is kept. Otherwise NULL. */
    struct fm_value_index **index;
} fm_values;

/* One evaluation of a whole path or expression. */
typedef struct {
    const fm_scope *scope;
    const fm_match *root;
    fm_map_builder shared; /* Results of shared terms; without it a condition could take quadratic time. */
    size_t kept;           /* Rises when something in the arena must outlast the condition that made it. */
} fm_run;

/* For an error: the path that the term is, or "". */
static inline const char *fm_term_path_text(const fm_term *term) {
    return term->kind == FM_TERM_PATH && term->path->text ? term->path->text : "";
}

bool fm_evaluate(fm_run *run, const fm_term *term, const fm_match *current, fm_values *values);
/* None is null, and several are invalid_value. */
bool fm_values_single(const fm_run *run, const fm_term *term, const fm_values *values, fm_value *value);
bool fm_evaluate_single(fm_run *run, const fm_term *term, const fm_match *current, fm_value *value);
bool fm_evaluate_test(fm_run *run, const fm_term *term, const fm_match *current, bool *holds);

/* Appends what the path's steps select from `start`. */
bool fm_select_from(fm_run *run, const fm_path *path, const fm_match *start, fm_matches *matches);

/* Whether any left value has one of the relations to any right value. */
bool fm_any_related(fm_run *run, const fm_values *left, unsigned relations, const fm_values *right);
/* Whether the text of any subject matches the term's second operand. */
bool fm_any_matches(fm_run *run, const fm_term *term, const fm_match *current, const fm_values *subjects,
                    fm_regex_mode mode, bool *matches);

/* A string, a number's spelling, `true` or `false`; otherwise absent. */
fm_str fm_scalar_text(const fm_value *value);
/* The same, but bytes are themselves and not their base64, so it need not be UTF-8. */
fm_str fm_scalar_bytes(fm_arena *arena, const fm_value *value);

typedef struct {
    fm_run *run;
    const fm_term *term;
    const fm_match *current;
    fm_arena *arena;
    bool *read_binary; /* Set once an argument has given bytes that are not UTF-8. */
} fm_call;

/* `result` starts as null. */
typedef struct fm_function {
    const char *name;
    bool (*call)(const fm_call *call, fm_value *result);
    size_t arguments;
    bool takes_more;
    fm_regex_mode pattern; /* Set if the second argument is one. */
    unsigned needs_flags;
} fm_function;

/* Each ends with {0}. */
extern const fm_function fm_value_functions[], fm_text_functions[], fm_message_functions[];

/* In any letter case; NULL if there is none. */
const fm_function *fm_function_named(fm_str name);

bool fm_argument_values(const fm_call *call, size_t position, fm_values *values);
bool fm_argument(const fm_call *call, size_t position, fm_value *value);
/* Absent for null; a list or a map is wrong_type. Bytes are read as they are. */
bool fm_argument_text(const fm_call *call, size_t position, fm_str *text);
bool fm_value_as_text(const fm_call *call, size_t position, const fm_value *value, fm_str *text);
