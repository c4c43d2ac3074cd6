/* CSV as in RFC 4180. Null is an empty cell, the empty string is "" and a container is its JSON. */
#pragma once

#include "core/codec/codec.h"

typedef struct {
    fm_str delimiter;
    bool escape_formulas; /* Puts ' before text that a spreadsheet would run. */
} fm_csv_settings;

/* The row whose only cell is null. Readers would skip a blank line. */
#define FM_CSV_LONE_NULL FM_STR("\"\"")

/* Appends one cell. `scratch` is left as it was. */
void fm_csv_write_cell(const fm_csv_settings *settings, fm_arena *scratch, const fm_value *value,
                       fm_buffer *out);
/* Takes the first cell, as it was written, off a row. Past the row's end, cells are empty. */
fm_str fm_csv_take_cell(const fm_csv_settings *settings, fm_str *row);
/* Fails with wrong_type unless the record is a map or a list. */
bool fm_csv_check_row(const fm_value *record, fm_error *error);

/* Writes a record's values in their order, with no header and no line end. Borrows the settings. */
fm_encoder fm_csv_encoder(const fm_csv_settings *settings);
