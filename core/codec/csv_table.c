#include "core/codec/csv_table.h"

#include "core/record/table.h"

struct fm_csv_table {
    const fm_csv_settings *settings;
    fm_kind row_kind; /* FM_NULL until the first record. */
    fm_arena arena;
    FM_VECTOR(fm_str) names;
    FM_VECTOR(fm_str) cells; /* Of the row being placed. */
    fm_table positions;      /* From a name to its size_t. */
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
    fm_arena_free(&table->arena);
    free(table);
}

/* An encoded field is this, then the name, then the cell. */
typedef struct {
    uint32_t name, cell;
} field_lengths;

static void encode_field(const fm_csv_table *table, fm_arena *arena, const fm_field *field, fm_buffer *out) {
    size_t start = out->length;
    fm_buffer_reserve(out, sizeof(field_lengths));
    out->length += sizeof(field_lengths);
    fm_buffer_add(out, field->name);
    size_t cell_start = out->length;
    fm_csv_write_cell(table->settings, arena, &field->value, out);
    field_lengths lengths = {(uint32_t)field->name.length, (uint32_t)(out->length - cell_start)};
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
    return (fm_encoder){table, encode};
}

static size_t column_of(fm_csv_table *table, fm_str name, size_t likely) {
    if (likely < table->names.count && fm_str_equal(table->names.items[likely], name)) return likely;
    size_t *position = fm_table_get(&table->positions, name);
    if (position) return *position;
    position = FM_ARENA_NEW(&table->arena, size_t);
    *position = table->names.count;
    FM_PUSH(table->names, fm_arena_copy(&table->arena, name));
    FM_PUSH(table->cells, (fm_str){0});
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

const fm_str *fm_csv_table_names(const fm_csv_table *table) {
    return table->names.items;
}
