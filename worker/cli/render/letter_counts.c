#include "worker/cli/render/letter_counts.h"

#include <inttypes.h>

#include "worker/cli/render/columns.h"
#include "worker/cli/render/display.h"

enum { EXAMPLE_WIDTH = 100 };

typedef struct fm_letter_count {
    fm_str name, stage;
    fm_code code;
    uint64_t waiting, replayed;
    const char *example; /* The first waiting letter's message. */
} row;

void fm_letter_counts_add(fm_letter_counts *counts, const fm_letter *letter, bool is_replayed) {
    fm_arena *arena = &counts->arena;
    counts->name.length = 0;
    fm_buffer_add(&counts->name, letter->stage);
    fm_buffer_add_byte(&counts->name, (char)letter->code);
    row *found = fm_table_get(&counts->rows_by_name, fm_buffer_text(&counts->name));
    if (!found) {
        found = FM_ARENA_NEW(arena, row);
        *found = (row){.name = fm_arena_copy(arena, fm_buffer_text(&counts->name)),
                       .stage = fm_arena_copy(arena, letter->stage),
                       .code = letter->code,
                       .example = ""};
        fm_table_put(&counts->rows_by_name, found->name, found);
        FM_ARENA_PUSH(arena, counts->rows, found);
    }
    if (!is_replayed && !found->waiting)
        found->example = fm_display_text(arena, letter->reason, EXAMPLE_WIDTH);
    found->waiting += !is_replayed;
    found->replayed += is_replayed;
    counts->waiting += !is_replayed;
    counts->replayed += is_replayed;
}

static int by_frequency(const void *left, const void *right) {
    const row *a = *(row *const *)left, *b = *(row *const *)right;
    if (a->waiting != b->waiting) return a->waiting > b->waiting ? -1 : 1;
    return fm_str_compare(a->name, b->name);
}

void fm_letter_counts_write(fm_letter_counts *counts, bool shows_replayed, fm_buffer *out) {
    if (!counts->rows.count) return;
    qsort(counts->rows.items, counts->rows.count, sizeof(row *), by_frequency);
    fm_columns table = {.alignment = shows_replayed ? "llrrl" : "llrl"};
    fm_columns_add_all(&table, (const char *[]){"STAGE", "CODE", "WAITING", NULL});
    if (shows_replayed) fm_columns_add(&table, "REPLAYED");
    fm_columns_add(&table, "EXAMPLE");
    for (size_t i = 0; i < counts->rows.count; i++) {
        const row *one = counts->rows.items[i];
        fm_columns_add_all(&table, (const char *[]){one->stage.data, fm_code_name(one->code), NULL});
        fm_columns_add(&table, "%" PRIu64, one->waiting);
        if (shows_replayed) fm_columns_add(&table, "%" PRIu64, one->replayed);
        fm_columns_add(&table, "%s", one->example);
    }
    fm_columns_finish(&table, out);
}

void fm_letter_counts_free(fm_letter_counts *counts) {
    fm_table_free(&counts->rows_by_name);
    fm_buffer_free(&counts->name);
    fm_arena_free(&counts->arena);
}
