/* JSON without loss: map order, the spelling of numbers and U+0000 all survive. */
#pragma once

#include "core/codec/codec.h"
#include "core/record/limits.h"

/* Reads text that is exactly one value. The tree may borrow from `text`. Fails with invalid_json and the
 * position, or with limit_exceeded when containers nest more than `depth` deep. */
bool fm_json_read(fm_arena *arena, fm_str text, size_t depth, fm_value *value, fm_error *error);

/* Appends compact JSON. */
void fm_json_write(const fm_value *value, fm_buffer *out);
/* The length that fm_json_write would append. */
size_t fm_json_size(const fm_value *value);
/* The same text, in an arena and terminated. */
fm_str fm_json_text(fm_arena *arena, const fm_value *value);

/* For messages of one or more values. Borrows the limits. */
fm_decoder fm_json_decoder(const fm_limits *limits);
fm_encoder fm_json_encoder(void);
