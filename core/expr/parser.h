/* Private to this folder: reading paths and expressions. What fails has set the parser's error. */
#pragma once

#include "core/expr/syntax.h"

typedef struct {
    fm_arena *arena;
    fm_str text; /* A terminated copy, which the result borrows from. */
    const char *at;
    unsigned flags;
    size_t nesting, conditions;       /* How many terms are open, and how many of them in brackets. */
    FM_VECTOR(const fm_path *) paths; /* Those from the record's root. */
    fm_error *error;
} fm_parser;

bool fm_parser_start(fm_parser *parser, fm_arena *arena, fm_str text, fm_error *error);
/* Reports a mistake at the current position. */
void fm_parser_report(fm_parser *parser, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define fm_parser_fail(...) (fm_parser_report(__VA_ARGS__), false)

static inline bool fm_parser_at_end(const fm_parser *parser) {
    return parser->at == parser->text.data + parser->text.length;
}

static inline bool fm_is_quote(char byte) {
    return byte == '\'' || byte == '"';
}

/* Whether a name may hold it without quotes. */
bool fm_is_name_byte(char byte);
void fm_parser_skip_space(fm_parser *parser);
/* Takes white space and then `symbol`, or nothing. */
bool fm_parser_take(fm_parser *parser, const char *symbol);
bool fm_parser_expect(fm_parser *parser, const char *symbol);
/* At a quote. */
bool fm_parse_quoted(fm_parser *parser, fm_str *text);

/* At a slash or a dot. */
const fm_path *fm_parse_path(fm_parser *parser);
/* The whole text, as names between slashes. */
const fm_path *fm_parse_bare_path(fm_parser *parser);
/* What stands between a path's brackets. */
const fm_term *fm_parse_condition(fm_parser *parser);

/* The path as fm_path_text gives it. */
const char *fm_path_spell(fm_arena *arena, const fm_path *path);
