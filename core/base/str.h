/* Borrowed bytes with a length. They may hold U+0000 and are not terminated. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *data; /* NULL means absent, which differs from empty. */
    size_t length;
} fm_str;

#define FM_STR(literal) ((fm_str){"" literal, sizeof(literal) - 1})
/* For "%.*s". */
#define FM_STR_ARG(text) (int)(text).length, (text).data ? (text).data : ""

static inline fm_str fm_str_of(const char *text) {
    return (fm_str){text, text ? strlen(text) : 0};
}

static inline bool fm_str_equal(fm_str a, fm_str b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool fm_str_starts_with(fm_str text, fm_str prefix) {
    return text.length >= prefix.length && fm_str_equal((fm_str){text.data, prefix.length}, prefix);
}

/* By bytes, which for UTF-8 is by code point. */
int fm_str_compare(fm_str a, fm_str b);
/* Decimal digits with an optional minus, and nothing else. */
bool fm_str_to_int64(fm_str text, int64_t *number);

/* The length of the well-formed UTF-8 character at `at`, or 0. */
size_t fm_utf8_character(const char *at, const char *end);
bool fm_utf8_valid(fm_str text);
/* At most `length` bytes of `text`, cut between characters. */
fm_str fm_utf8_prefix(fm_str text, size_t length);
