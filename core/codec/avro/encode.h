/* Writes values in Avro's binary encoding. */
#pragma once

#include "core/codec/avro/mode.h"
#include "core/codec/avro/schema.h"

/* Appends one datum, whose values may be binary. After a failure (schema_mismatch with the path, or
 * limit_exceeded) `out` is as it was. With a NULL `error` a failure costs no message. `scratch` is left as it
 * was. */
bool fm_avro_encode(const fm_avro_schema *schema, fm_avro_mode mode, fm_arena *scratch, const fm_value *value,
                    fm_buffer *out, fm_error *error);
