/* Writes values that are no containers. For the codec's own files. */
#pragma once

#include "core/codec/avro/encode.h"

/* Appends the value as a type that is no union. False, with `out` as it was, if it does not fit. */
bool fm_avro_encode_scalar(const fm_type *type, fm_avro_mode mode, fm_arena *scratch, const fm_value *value,
                           fm_buffer *out);
