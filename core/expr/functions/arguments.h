/* Reads a function's arguments. What fails has set the scope's error. */
#pragma once

#include "core/expr/compare.h"
#include "core/expr/functions/function.h"

bool fm_argument_values(const fm_call *call, size_t position, fm_values *values);
bool fm_argument(const fm_call *call, size_t position, fm_value *value);
/* Absent for null; a list or a map is wrong_type. Bytes are read as they are. */
bool fm_argument_text(const fm_call *call, size_t position, fm_str *text);
/* The first argument, for a function that gives text: a null passes its having a type on to `result`. */
bool fm_subject_text(const fm_call *call, fm_str *text, fm_value *result);
bool fm_value_as_text(const fm_call *call, size_t position, const fm_value *value, fm_str *text);
/* A whole number, or text that spells one. Leaves `number` as it is for null. */
bool fm_argument_integer(const fm_call *call, size_t position, int64_t *number, bool *is_null);

static inline bool fm_has_argument(const fm_call *call, size_t position) {
    return position < call->term->operands.count;
}

/* Gives "NAME() REASON in ARGUMENT", at the argument's path. Always false. */
bool fm_argument_fail(const fm_call *call, size_t position, fm_code code, const char *reason_format, ...)
    __attribute__((format(printf, 4, 5)));
/* For NaN or an infinity. Always false. */
bool fm_argument_fail_non_finite(const fm_call *call, size_t position, const fm_value *value);

/* NULL unless the argument is there, and is a literal other than null. A failure of the preparation is
 * reported at the argument that was last asked for. */
const fm_value *fm_literal_argument(fm_preparation *preparation, size_t position);
