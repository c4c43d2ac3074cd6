/* What the functions on text share. */
#pragma once

#include "core/expr/functions/arguments.h"

/* As fm_argument_text, for a function that goes by characters: bytes must be UTF-8. */
bool fm_argument_characters(const fm_call *call, size_t position, fm_str *text);
/* The same, as fm_subject_text. */
bool fm_subject_characters(const fm_call *call, fm_str *text, fm_value *result);
/* Whether a result of that size is within limits.message_size. If not, the first argument is blamed. */
bool fm_result_fits(const fm_call *call, size_t bytes);
