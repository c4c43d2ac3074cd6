/* What paths and expressions compile to. Each can hold the other. */
#pragma once

#include "core/expr/place_step.h"

typedef struct fm_path fm_path;
typedef struct fm_term fm_term;
typedef struct fm_expression fm_expression;

/* One entry of a list in brackets: a name, an index, or the indexes up to `last`. */
typedef struct {
    fm_place_step first;
    bool is_range;
    int64_t last;
} fm_selector;

typedef enum { FM_STEP_CHILD, FM_STEP_LISTED, FM_STEP_ALL, FM_STEP_CONDITION } fm_path_step_kind;

typedef struct {
    fm_path_step_kind kind;
    bool any_depth; /* After `//`, which a child or all may follow. */
    fm_place_step child;
    FM_VECTOR(fm_selector) selectors;
    const fm_term *condition;
    fm_str brackets; /* As typed. */
} fm_path_step;

/* A `climb` that ends at the record, wherever it starts. */
#define FM_CLIMB_TO_ROOT SIZE_MAX

struct fm_path {
    const char *text;
    size_t climb; /* It starts so many levels above `.`. */
    FM_VECTOR(fm_path_step) steps;
    const fm_place_step *place;        /* The same steps, or NULL if it is no place. */
    const struct fm_path_parts *parts; /* For hint.c. NULL if it has no other spelling. */
    const fm_path *unconditional;      /* For hint.c: the same without its conditions. NULL if it has none. */
};

typedef enum {
    FM_TERM_LITERAL,
    FM_TERM_PATH,
    FM_TERM_CALL,
    FM_TERM_ARITHMETIC, /* From left to right. */
    FM_TERM_COMPARE,    /* The first operand with any of the others. */
    FM_TERM_MATCH,
    FM_TERM_NOT,
    FM_TERM_AND,
    FM_TERM_OR,
} fm_term_kind;

struct fm_term {
    fm_term_kind kind;
    fm_str source;
    FM_VECTOR(fm_term *) operands;
    FM_VECTOR(char) operators; /* Between the operands of arithmetic. */
    fm_value literal;
    const fm_path *path;
    const struct fm_unspaced *unspaced; /* Set if the path reads like arithmetic. */
    const struct fm_function *function;
    unsigned relations;
    const struct fm_regex *regex; /* The second operand, if that is a literal pattern. */
    const void *prepared;         /* What the function compiled from its literal arguments. */
    size_t climb;                 /* The lowest of its paths': it reads nothing nearer to `.`. */
    bool gives_several;           /* Of a call: it selects the items of the list that its function gives. */
    bool shared;                  /* In a condition, it has one result for many candidates. */
    bool shared_by_matches;       /* Outside conditions, it has one result for many values of `.`. */
};

struct fm_expression {
    const char *text;
    const fm_term *term;
    const fm_path *const *paths;
    size_t path_count;
};

/* For an error: the path that the term is, or "". */
static inline const char *fm_term_path_text(const fm_term *term) {
    return term->kind == FM_TERM_PATH && term->path->text ? term->path->text : "";
}
