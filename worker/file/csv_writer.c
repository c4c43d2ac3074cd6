#include "worker/file/csv_writer.h"

#include "core/codec/csv/table.h"
#include "core/stage/advice.h"
#include "worker/file/line_writer.h"
#include "worker/file/spool.h"

typedef struct {
    fm_file_writer base;
    fm_output *output;
    fm_csv_table *table;
    fm_spool *spool; /* A row's note is the number of columns that it has. */
    fm_buffer row;
    bool any_row;
} csv_writer;

static void write_header(const fm_csv_settings *settings, fm_texts names, fm_buffer *out) {
    fm_arena scratch = {0};
    for (size_t i = 0; i < names.count; i++) {
        fm_value name = fm_string(names.items[i]);
        if (i) fm_buffer_add(out, settings->delimiter);
        fm_csv_write_cell(settings, &scratch, &name, out);
    }
    fm_buffer_add_byte(out, '\n');
    fm_arena_free(&scratch);
}

static bool write_row(void *context, fm_spooled row, fm_error *error) {
    csv_writer *writer = context;
    fm_buffer *out = &writer->output->buffer;
    fm_csv_table_fit(writer->table, row.bytes, row.note, out);
    fm_buffer_add_byte(out, '\n');
    fm_output_drain(writer->output);
    return fm_output_check(writer->output, error);
}

static bool add(fm_file_writer *base, fm_str encoded, fm_error *error) {
    csv_writer *writer = (csv_writer *)base;
    writer->any_row = true;
    fm_buffer_reset(&writer->row);
    fm_csv_table_place(writer->table, encoded, &writer->row);
    fm_spooled row = {fm_buffer_text(&writer->row), fm_csv_table_width(writer->table)};
    return fm_csv_table_has_header(writer->table) ? fm_spool_add(writer->spool, row, error)
                                                  : write_row(writer, row, error);
}

static bool finish(fm_file_writer *base, fm_error *error) {
    csv_writer *writer = (csv_writer *)base;
    if (!writer->any_row || !fm_csv_table_has_header(writer->table)) return true;
    fm_csv_table_header(writer->table, &writer->output->buffer);
    fm_buffer_add_byte(&writer->output->buffer, '\n');
    return fm_spool_replay(writer->spool, write_row, writer, error);
}

static void destroy(fm_file_writer *base) {
    csv_writer *writer = (csv_writer *)base;
    fm_csv_table_destroy(writer->table);
    fm_spool_destroy(writer->spool);
    fm_buffer_free(&writer->row);
    free(writer);
}

static bool columns_are_fixed(const fm_pipeline *pipeline, fm_texts *names) {
    if (!pipeline->stage_count) return false;
    const fm_stage *last = &pipeline->stages[pipeline->stage_count - 1];
    return !last->when && last->on_error != FM_ON_ERROR_PASS &&
           fm_stage_fixes_columns((fm_configured_stage){last->type, last->config}, names);
}

fm_file_writer *fm_csv_writer_new(const fm_pipeline *pipeline, fm_output *output, fm_error *error) {
    const fm_csv_settings *settings = &pipeline->output.csv;
    fm_texts names = {0};
    if (columns_are_fixed(pipeline, &names)) {
        if (names.count) write_header(settings, names, &output->buffer);
        return fm_line_writer_new(fm_csv_encoder(settings), output);
    }
    fm_spool *spool = fm_spool_new(error);
    if (!spool) return NULL;
    csv_writer *writer = FM_NEW(csv_writer);
    fm_csv_table *table = fm_csv_table_new(settings);
    *writer = (csv_writer){.base = {fm_csv_table_encoder(table), add, finish, destroy},
                           .output = output,
                           .table = table,
                           .spool = spool};
    return &writer->base;
}
