/* A position in the text of a path or an expression. What fails has set the scanner's error. */
#pragma once

#include "core/base/arena.h"
#include "core/base/error.h"

typedef struct {
    fm_arena *arena;
    fm_str text; /* A terminated copy, which the result borrows from. */
    const char *at;
    fm_error *error;
} fm_scanner;

bool fm_scanner_start(fm_scanner *scanner, fm_arena *arena, fm_str text, fm_error *error);
/* What a message may quote of an expression: up to the first hmac(, whose key is a secret. */
fm_str fm_quotable(fm_str text);

static inline bool fm_may_hold_hmac_key(fm_str text) {
    return fm_quotable(text).length < text.length;
}

/* Reports a mistake at the current position. */
void fm_scanner_report(fm_scanner *scanner, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define fm_scanner_fail(...) (fm_scanner_report(__VA_ARGS__), false)

static inline bool fm_scanner_at_end(const fm_scanner *scanner) {
    return scanner->at == scanner->text.data + scanner->text.length;
}

static inline bool fm_is_quote(char byte) {
    return byte == '\'' || byte == '"';
}

/* Whether a name may hold it without quotes. */
bool fm_is_name_byte(char byte);
void fm_scanner_skip_space(fm_scanner *scanner);
/* Takes white space and then `symbol`, or nothing. */
bool fm_scanner_take(fm_scanner *scanner, const char *symbol);
bool fm_scanner_expect(fm_scanner *scanner, const char *symbol);
/* At a quote. */
bool fm_scanner_take_quoted(fm_scanner *scanner, fm_str *text);
