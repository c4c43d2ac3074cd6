/* Reads Avro's binary encoding into values that carry their types. */
#pragma once

#include "core/codec/avro/schema.h"
#include "core/record/limits.h"

/* The plan for reading what one schema wrote. For one thread at a time. */
typedef struct fm_avro_reader fm_avro_reader;

/* Borrows both schemas. With `wanted` (a reader schema, or NULL), data is resolved by Avro's rules and gets
 * that schema's types. A part that cannot be resolved fails only the data that holds it. */
fm_avro_reader *fm_avro_reader_new(const fm_avro_schema *written, const fm_avro_schema *wanted);
/* The same, with values that may be binary: see binary.h. */
fm_avro_reader *fm_avro_binary_reader_new(const fm_avro_schema *written, const fm_avro_schema *wanted);
void fm_avro_reader_destroy(fm_avro_reader *reader);
const fm_type *fm_avro_reader_written(const fm_avro_reader *reader);

/* Reads bytes that are exactly one datum. The value borrows from them, the schemas and the shape cache. Fails
 * with invalid_avro, limit_exceeded (depth, message_size) or, for a reader schema, schema_mismatch. */
bool fm_avro_decode(const fm_avro_reader *reader, const fm_limits *limits, fm_arena *arena, fm_str bytes,
                    fm_value *value, fm_error *error);
/* Reads `count` data that fill `bytes` into a list. The limits hold for all of them together. */
bool fm_avro_decode_list(const fm_avro_reader *reader, const fm_limits *limits, fm_arena *arena, fm_str bytes,
                         size_t count, fm_value *list, fm_error *error);
/* Reads the first datum and takes its bytes off `bytes`, which a failure leaves alone. */
bool fm_avro_decode_first(const fm_avro_reader *reader, const fm_limits *limits, fm_arena *arena,
                          fm_str *bytes, fm_str *datum, fm_value *value, fm_error *error);
/* Takes the first datum's bytes off `bytes`, checking only as much as finding its end needs. */
bool fm_avro_split(const fm_avro_reader *reader, const fm_limits *limits, fm_str *bytes, fm_str *datum,
                   fm_error *error);
