/* The Avro type of a computed number. It follows from the operands' types, so that a schema stays steady. */
#pragma once

#include "core/record/calculation.h"
#include "core/record/type.h"

/* Of two operands, the later family decides. */
typedef enum {
    FM_NUMBER_UNTYPED,
    FM_NUMBER_LONG,
    FM_NUMBER_DECIMAL,
    FM_NUMBER_BIG_DECIMAL,
    FM_NUMBER_DOUBLE,
} fm_number_family;

typedef struct {
    fm_number_family family;
    int64_t scale;
    bool is_wide;    /* A decimal of more than 38 digits. */
    bool is_unknown; /* A null that does not say what it could have been. */
} fm_number_type;

/* Avro's NaN, Infinity or -Infinity, which a record holds as text. */
static inline bool fm_is_non_finite(const fm_value *value) {
    return value->kind == FM_STRING && value->type &&
           (value->type->base == FM_TYPE_FLOAT || value->type->base == FM_TYPE_DOUBLE);
}

/* Of a number or a null. */
fm_number_type fm_number_type_of(const fm_value *value);
fm_number_type fm_number_type_after(fm_number_type left, fm_operator operation, fm_number_type right);
/* Gives the type to a number or a null. */
void fm_number_type_apply(fm_number_type type, fm_value *result);
