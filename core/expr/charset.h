/* Converts between UTF-8 and other character sets, with iconv. Nothing is ever replaced or dropped. */
#pragma once

#include "core/base/arena.h"

typedef struct {
    char name[40];
} fm_charset;

bool fm_charset_find(fm_str name, fm_charset *charset);
/* These replace `text`, or are false if it cannot be converted. They stop once it is longer than `most`. */
bool fm_charset_decode(fm_arena *arena, const fm_charset *charset, size_t most, fm_str *text);
bool fm_charset_encode(fm_arena *arena, const fm_charset *charset, size_t most, fm_str *text);
