#include "core/codec/csv/table.h"

#include <ctype.h>

#include "core/base/table.h"

struct fm_csv_table {
    const fm_csv_settings *settings;
    fm_kind row_kind; /* FM_NULL until the first record. */
    fm_arena arena;
    FM_VECTOR(fm_str) names;
    FM_VECTOR(fm_str) cells; /* Of the row being placed. */
    FM_VECTOR(bool)
    stray; /* Whether it has only stood for empty lists; after the header, whether it is left out. */
    bool has_stray;
    fm_table positions; /* From a name to its size_t. */
};

fm_csv_table *fm_csv_table_new(const fm_csv_settings *settings) {
    fm_csv_table *table = FM_NEW(fm_csv_table);
    table->settings = settings;
    return table;
}

void fm_csv_table_destroy(fm_csv_table *table) {
    if (!table) return;
    fm_table_free(&table->positions);
    free(table->names.items);
    free(table->cells.items);
    free(table->stray.items);
    fm_arena_free(&table->arena);
    free(table);
}

/* An encoded field is this, then the name, then the cell. */
typedef struct {
    uint32_t name, cell;
    uint32_t is_no_item;
} field_lengths;

static void encode_field(const fm_csv_table *table, fm_arena *arena, const fm_field *field, fm_buffer *out) {
    size_t start = out->length;
    fm_buffer_reserve(out, sizeof(field_lengths));
    out->length += sizeof(field_lengths);
    fm_buffer_add(out, field->name);
    size_t cell_start = out->length;
    fm_csv_write_cell(table->settings, arena, &field->value, out);
    field_lengths lengths = {(uint32_t)field->name.length, (uint32_t)(out->length - cell_start),
                             field->value.kind == FM_NULL && field->value.is_no_item};
    memcpy(out->data + start, &lengths, sizeof lengths);
}

static bool encode(void *context, fm_arena *arena, fm_str topic, const fm_value *record, fm_buffer *out,
                   fm_error *error) {
    fm_csv_table *table = context;
    if (!fm_csv_check_row(record, error)) return false;
    if (table->row_kind == FM_NULL) table->row_kind = record->kind;
    if (table->row_kind != record->kind)
        return fm_fail(error, FM_E_WRONG_TYPE, "the record is %s, but the rows of this CSV file are %s",
                       fm_kind_phrase(record), table->row_kind == FM_MAP ? "maps" : "lists");
    if (record->kind == FM_LIST) {
        fm_encoder row = fm_csv_encoder(table->settings);
        return row.encode(row.context, arena, topic, record, out, error);
    }
    fm_buffer_reserve(out, 1);
    for (size_t i = 0; i < record->length; i++)
        encode_field(table, arena, &record->fields[i], out);
    return true;
}

fm_encoder fm_csv_table_encoder(fm_csv_table *table) {
    return (fm_encoder){.context = table, .encode = encode};
}

static size_t column_of(fm_csv_table *table, fm_str name, size_t likely) {
    if (likely < table->names.count && fm_str_equal(table->names.items[likely], name)) return likely;
    size_t *position = fm_table_get(&table->positions, name);
    if (position) return *position;
    position = FM_ARENA_NEW(&table->arena, size_t);
    *position = table->names.count;
    FM_PUSH(table->names, fm_arena_copy(&table->arena, name));
    FM_PUSH(table->cells, (fm_str){0});
    FM_PUSH(table->stray, true);
    fm_table_put(&table->positions, table->names.items[*position], position);
    return *position;
}

void fm_csv_table_place(fm_csv_table *table, fm_str encoded, fm_buffer *out) {
    if (table->row_kind == FM_LIST) {
        fm_buffer_add(out, encoded);
        return;
    }
    for (size_t at = 0, column = 0; at < encoded.length; column++) {
        field_lengths lengths;
        memcpy(&lengths, encoded.data + at, sizeof lengths);
        const char *name = encoded.data + at + sizeof lengths;
        column = column_of(table, (fm_str){name, lengths.name}, column);
        table->cells.items[column] = (fm_str){name + lengths.name, lengths.cell};
        if (!lengths.is_no_item) table->stray.items[column] = false;
        at += sizeof lengths + lengths.name + lengths.cell;
    }
    for (size_t i = 0; i < table->cells.count; i++) {
        if (i) fm_buffer_add(out, table->settings->delimiter);
        fm_buffer_add(out, table->cells.items[i]);
        table->cells.items[i] = (fm_str){0};
    }
}

bool fm_csv_table_has_header(const fm_csv_table *table) {
    return table->row_kind == FM_MAP;
}

size_t fm_csv_table_width(const fm_csv_table *table) {
    return table->names.count;
}

static int compare_names(const void *a, const void *b) {
    return fm_str_compare(*(const fm_str *)a, *(const fm_str *)b);
}

/* Whether a name such as `l.a` or `l_a` follows the first of these sorted names, `l`. */
static bool has_flattened_items(const fm_str *name, const fm_str *end) {
    for (const fm_str *next = name + 1; next < end && fm_str_starts_with(*next, *name); next++)
        if (!isalnum((unsigned char)next->data[name->length])) return true;
    return false;
}

static void find_stray_columns(fm_csv_table *table) {
    size_t count = table->names.count, size = count * sizeof(fm_str);
    fm_str *sorted = fm_arena_enlarge(&table->arena, table->names.items, size, size);
    qsort(sorted, count, sizeof *sorted, compare_names);
    for (size_t i = 0; i < count; i++) {
        bool *stray = &table->stray.items[*(size_t *)fm_table_get(&table->positions, sorted[i])];
        *stray = *stray && has_flattened_items(&sorted[i], sorted + count);
        table->has_stray |= *stray;
    }
}

void fm_csv_table_header(fm_csv_table *table, fm_buffer *out) {
    find_stray_columns(table);
    for (size_t i = 0, written = 0; i < table->names.count; i++) {
        if (table->stray.items[i]) continue;
        fm_value name = fm_string(table->names.items[i]);
        if (written++) fm_buffer_add(out, table->settings->delimiter);
        fm_csv_write_cell(table->settings, &table->arena, &name, out);
    }
}

void fm_csv_table_fit(const fm_csv_table *table, fm_str row, size_t width, fm_buffer *out) {
    size_t start = out->length;
    if (table->has_stray) {
        for (size_t i = 0, written = 0; i < table->names.count; i++) {
            fm_str cell = fm_csv_take_cell(table->settings, &row);
            if (table->stray.items[i]) continue;
            if (written++) fm_buffer_add(out, table->settings->delimiter);
            fm_buffer_add(out, cell);
        }
    } else {
        fm_buffer_add(out, row);
        for (width = FM_MAX(width, 1); width < table->names.count; width++)
            fm_buffer_add(out, table->settings->delimiter);
    }
    if (out->length == start && table->names.count) fm_buffer_add(out, FM_CSV_LONE_NULL);
}
