/* Dead letters, counted by stage and code. */
#pragma once

#include "core/base/table.h"
#include "core/deadletter/letter.h"

/* Start from {0}. */
typedef struct {
    uint64_t waiting, replayed;
    FM_VECTOR(struct fm_letter_count *) rows;
    fm_table rows_by_name;
    fm_buffer name;
    fm_arena arena;
} fm_letter_counts;

void fm_letter_counts_add(fm_letter_counts *counts, const fm_letter *letter, bool is_replayed);
/* Appends a table, the most frequent first, unless there is no letter. */
void fm_letter_counts_write(fm_letter_counts *counts, bool shows_replayed, fm_buffer *out);
void fm_letter_counts_free(fm_letter_counts *counts);
