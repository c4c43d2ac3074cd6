/* A table for people to read. Whatever the cells hold, the text is safe for a terminal. */
#pragma once

#include "core/base/arena.h"
#include "core/base/buffer.h"

/* Start from {.alignment = ...}, and add the cells row by row. */
typedef struct {
    const char *alignment; /* For each column, 'l' or 'r'. */
    FM_VECTOR(const char *) cells;
    fm_arena arena;
} fm_columns;

void fm_columns_add(fm_columns *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* `texts` ends with NULL. */
void fm_columns_add_all(fm_columns *table, const char *const *texts);
/* Appends the table and frees it. */
void fm_columns_finish(fm_columns *table, fm_buffer *out);
