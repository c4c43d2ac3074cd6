/* Records and counts for people to read. Whatever a record holds, the text is safe for a terminal. */
#pragma once

#include "core/record/value.h"

/* The terminal's columns, or a fixed number if standard output is none. */
size_t fm_display_width(void);

/* Such as "1 record" or "2 records"; terminated. */
const char *fm_display_count(fm_arena *arena, uint64_t count, const char *noun);
/* The text on one line, cut to `width` characters with "..."; terminated. */
const char *fm_display_text(fm_arena *arena, fm_str text, size_t width);
/* The same for a value, as compact JSON. */
const char *fm_display_value(fm_arena *arena, const fm_value *value, size_t width);

typedef struct {
    size_t indent, width;
    size_t max_lines; /* 0: nothing is left out or cut. */
} fm_layout;

/* Appends JSON in lines, opening only the containers that do not fit on one. */
void fm_display_record(const fm_value *record, fm_layout layout, fm_buffer *out);
