/* CSV as in RFC 4180. Null is an empty cell, the empty string is "" and a container is its JSON. */
#pragma once

#include "core/codec/codec.h"

typedef struct {
    fm_str delimiter;
    bool escape_formulas; /* Puts ' before text that a spreadsheet would run. */
} fm_csv_settings;

/* Appends one cell. `scratch` is left as it was. */
void fm_csv_write_cell(const fm_csv_settings *settings, fm_arena *scratch, const fm_value *value,
                       fm_buffer *out);
/* Fails with wrong_type unless the record is a map or a list. */
bool fm_csv_check_row(const fm_value *record, fm_error *error);

/* Writes a record's values in their order, with no header and no line end. Borrows the settings. */
fm_encoder fm_csv_encoder(const fm_csv_settings *settings);
