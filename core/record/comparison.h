/* How two values stand to each other, for expressions and for merges alike. */
#pragma once

#include "core/record/type.h"

/* What two scalars are compared as. */
typedef enum { FM_UNORDERED, FM_AS_TEXT, FM_AS_NUMBERS, FM_AS_INSTANTS, FM_BASIS_COUNT } fm_basis;

/* Avro's NaN and infinities, which are held as text. */
static inline bool fm_is_not_finite(const fm_value *value) {
    return value->kind == FM_STRING && value->type &&
           (value->type->base == FM_TYPE_FLOAT || value->type->base == FM_TYPE_DOUBLE);
}

static inline bool fm_is_nan(const fm_value *value) {
    return fm_is_not_finite(value) && fm_str_equal(fm_text(value), FM_STR("NaN"));
}

/* With `reads_numbers`, text that spells a JSON number is that number beside another. */
fm_basis fm_basis_between(const fm_value *a, const fm_value *b, bool reads_numbers);
/* Below, at or above zero, for values that can both be read on that basis. */
int fm_compare_on(fm_basis basis, const fm_value *a, const fm_value *b);
/* Values of one class have the same basis beside any other value. Classes are few. */
unsigned fm_comparison_class(const fm_value *value);

/* As fm_value_equal, but a date or time at any depth equals whatever stands for its instant. */
bool fm_compares_equal(fm_arena *scratch, const fm_value *a, const fm_value *b);
/* Text for an index: values that compare equal have the same, and few others do. */
fm_str fm_equality_key(fm_arena *arena, const fm_value *value);
