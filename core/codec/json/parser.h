/* What the JSON reader's files share. Each step takes a position and returns the one after what it read,
 * or NULL after a fault. */
#pragma once

#include "core/base/error.h"
#include "core/record/value.h"

typedef enum {
    FM_JSON_EXPECTED, /* `detail` says what. At the end of the text, more text could mend it. */
    FM_JSON_ILLEGAL,  /* `detail` says what is wrong. */
    FM_JSON_TOO_DEEP,
} fm_json_fault;

typedef struct {
    fm_arena *arena;
    const char *end;
    /* The children of the containers that are still open; a list's have no names. */
    fm_field *stack, *top, *stack_end;
    bool stack_on_heap;
    fm_json_fault fault;
    const char *fault_at, *detail;
} fm_json_parser;

static inline const char *fm_json_refuse(fm_json_parser *parser, const char *at, fm_json_fault fault,
                                         const char *detail) {
    parser->fault = fault;
    parser->fault_at = at;
    parser->detail = detail;
    return NULL;
}

static inline bool fm_json_is_space(char byte) {
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

/* Reads the value at `at`. The parser needs only its arena and end. */
const char *fm_json_parse(fm_json_parser *parser, const char *at, size_t depth, fm_value *value);
/* Reads a string whose text begins at `start` and is plain ASCII up to `at`. */
const char *fm_json_parse_string(fm_json_parser *parser, const char *start, const char *at, fm_value *value);
