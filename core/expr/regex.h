/* PCRE2, with a bound on the work of one match. */
#pragma once

#include "core/base/error.h"

typedef struct fm_regex fm_regex;
typedef enum { FM_REGEX_NONE, FM_REGEX_WHOLE, FM_REGEX_ANYWHERE } fm_regex_mode;

/* NULL, with invalid_value, if the pattern is wrong. Any thread may use the result. */
fm_regex *fm_regex_new(fm_str pattern, fm_regex_mode mode, fm_error *error);
void fm_regex_free(fm_regex *regex);
/* `text` is valid UTF-8. Fails with limit_exceeded. `backtracked` is the scope's. */
bool fm_regex_match(const fm_regex *regex, fm_str text, int64_t *backtracked, bool *matches, fm_error *error);
