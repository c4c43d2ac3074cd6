/* The JSON forms of what Avro stores as an integer or as bytes, both ways and without loss. */
#pragma once

#include "core/base/error.h"
#include "core/record/iso_time.h"
#include "core/record/type.h"

enum { FM_UUID_BYTES = 16 };

bool fm_avro_is_time_of_day(fm_logical_type logical);
/* For a date, a time or a timestamp. False for a time that is not within a day. */
bool fm_avro_time_read(fm_arena *arena, fm_logical_type logical, int64_t count, fm_str *text);
bool fm_avro_time_write(fm_logical_type logical, fm_str text, int64_t *count);
/* Whether both are times of day, both timestamps, or both local timestamps. */
bool fm_avro_differ_in_unit_only(fm_logical_type a, fm_logical_type b);
/* The type of the same kind in that unit, or `logical` itself if Avro has none. */
fm_logical_type fm_avro_in_unit(fm_logical_type logical, fm_time_unit unit);
/* False for a count that could not be read back. */
bool fm_avro_count_fits(fm_logical_type logical, int64_t count);

/* For bytes or a fixed, with any logical type. Fails with invalid_avro or limit_exceeded. */
bool fm_avro_bytes_read(fm_arena *arena, const fm_type *type, fm_str bytes, fm_value *value, fm_error *error);
/* False if the value does not fit. A decimal may have at most `precision` digits. */
bool fm_avro_bytes_write(fm_arena *arena, const fm_type *type, size_t precision, const fm_value *value,
                         fm_str *bytes);

fm_str fm_uuid_format(fm_arena *arena, const char bytes[FM_UUID_BYTES]);
bool fm_uuid_parse(fm_str text, char bytes[FM_UUID_BYTES]);
