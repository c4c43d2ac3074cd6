/* Conversions of one value, for `cast` and for the default of `order`. */
#pragma once

#include "core/config/option.h"
#include "core/record/rounding.h"

typedef enum {
    FM_CAST_STRING,
    FM_CAST_BOOLEAN,
    FM_CAST_SHORT,
    FM_CAST_INTEGER,
    FM_CAST_LONG,
    FM_CAST_FLOAT,
    FM_CAST_DOUBLE,
    FM_CAST_DECIMAL,
    FM_CAST_DATE,
    FM_CAST_TIME,
    FM_CAST_DATETIME,
} fm_cast_type;

/* In the same order; ends with NULL. */
extern const char *const fm_cast_type_names[];

typedef struct {
    fm_cast_type type;
    int digits;             /* Of time(N) and datetime(N); 0 leaves them to the value. */
    const fm_type *decimal; /* Of decimal(P,S). */
    int64_t epoch_nanos;    /* The unit of a count since 1970 or midnight; 0 if numbers are no such counts. */
    fm_rounding rounding;
} fm_conversion;

/* Converts `*value` and gives it the matching Avro type; null stays null. False, and no change, if the
 * result would not be the same value, apart from the rounding that was asked for. */
bool fm_convert(fm_arena *arena, fm_conversion to, fm_value *value);
/* For a value that fm_convert refused: such as `"12abc" does not fit the type long`. Terminated. */
const char *fm_conversion_refusal(fm_arena *arena, fm_conversion to, const fm_value *value);
