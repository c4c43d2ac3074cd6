/* Writes values in Avro's binary encoding. */
#pragma once

#include "core/codec/avro/schema.h"

/* In both modes a value's field goes to the schema's field with that FM_AVRO_ORIGINAL_NAME, else to the
 * one with that name, and a field that has no place fails. A default fills only an absent field. */
typedef enum {
    /* For a schema that the user gave. Fields also match by alias, or with each run of illegal characters
     * as `_`. JSON forms convert back: text to bytes, enums and times, and a number to any type that it
     * fits. In a union the branch of the value's own type comes first. */
    FM_AVRO_CONVERT,
    /* For a derived schema. Nothing is converted, and a field with an original name answers only to that.
     * - A typed scalar needs its own type: the same base and logical type, a decimal's scale and at least
     *   its precision, a fixed's size. An enum needs an enum with its symbol. Names are only a preference.
     * - Untyped text needs a plain string. An untyped number spelled as an integer needs a long if it fits
     *   one; any other number needs a double if it fits one; else it needs a plain string, as its spelling.
     * - Below the root, an Avro map needs a map, and a record needs the record that a draft would give it.
     *   Lists and other maps go by their content. A null needs a null. */
    FM_AVRO_EXACT,
} fm_avro_mode;

/* Appends one datum. After a failure (schema_mismatch with the path, or limit_exceeded) `out` is as it was.
 * With a NULL `error` a failure costs no message. `scratch` is left as it was. */
bool fm_avro_encode(const fm_avro_schema *schema, fm_avro_mode mode, fm_arena *scratch, const fm_value *value,
                    fm_buffer *out, fm_error *error);

/* The type that FM_AVRO_EXACT needs for a scalar: its own, or a primitive. */
const fm_type *fm_avro_exact_type(const fm_value *scalar);
