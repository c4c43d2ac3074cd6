/* Lines up records with differing fields under one header. The columns are all that occur, in the order
 * first seen. A record is encoded first and placed later, so one that is taken back adds no column. */
#pragma once

#include "core/codec/csv/csv.h"

typedef struct fm_csv_table fm_csv_table;

/* Borrows the settings. */
fm_csv_table *fm_csv_table_new(const fm_csv_settings *settings);
void fm_csv_table_destroy(fm_csv_table *table);

/* Gives what fm_csv_table_place takes. The first record decides whether rows are maps or lists. */
fm_encoder fm_csv_table_encoder(fm_csv_table *table);
/* Appends an encoded record as a row of the columns known so far, without a line end. */
void fm_csv_table_place(fm_csv_table *table, fm_str encoded, fm_buffer *out);

/* False if the rows are lists, or there are none. */
bool fm_csv_table_has_header(const fm_csv_table *table);
size_t fm_csv_table_width(const fm_csv_table *table);

/* Appends the header, without a line end, once all rows are placed. It leaves out a column that only stood
 * for empty lists, where the items of others were flattened. */
void fm_csv_table_header(fm_csv_table *table, fm_buffer *out);
/* Appends a row that was placed when the table was `width` wide, with the header's columns. */
void fm_csv_table_fit(const fm_csv_table *table, fm_str row, size_t width, fm_buffer *out);
