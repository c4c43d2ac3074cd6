/* Writes values that are no containers. */
#pragma once

#include "core/codec/avro/mode.h"
#include "core/record/type.h"

/* Whether a null's type says what else it could have been. */
bool fm_avro_null_has_type(const fm_value *null);
/* Whether a value that was read as the named type `own` stays what it is in `type`. */
bool fm_avro_keeps_name(const fm_type *type, const fm_type *own, fm_avro_mode mode);
/* Whether a double could not hold this number, which a long does. */
bool fm_avro_needs_long(const fm_value *number);
/* Whether it is a computed double that is too large or too near zero for one. */
bool fm_avro_outgrew_double(const fm_value *scalar);
/* Whether a derived schema can have the type as it is. An enum with an illegal symbol becomes a string. */
bool fm_avro_is_derivable(const fm_type *type);

/* A scalar's own type if it has one that a derived schema can take. Else a boolean, a string, or for a number
 * the first of long, double and string that holds it. */
const fm_type *fm_avro_exact_type(const fm_value *scalar);

/* Appends the value as a type that is no union. False, with `out` as it was, if it does not fit. */
bool fm_avro_encode_scalar(const fm_type *type, fm_avro_mode mode, fm_arena *scratch, const fm_value *value,
                           fm_buffer *out);
