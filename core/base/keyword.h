/* Names that users type: matching them, and suggesting one after a slip. */
#pragma once

#include "core/base/arena.h"

/* In any letter case, and with - for _. */
bool fm_keyword_equal(fm_str typed, const char *keyword);

/* `names` ends with NULL. The one that `typed` is most likely a slip for, or NULL if none is close. */
const char *fm_keyword_nearest(fm_str typed, const char *const *names);
/* "did you mean 'a'?" or, if none is close, "expected a, b or c". */
const char *fm_keyword_advice(fm_arena *arena, fm_str typed, const char *const *names);

/* Whether a variable or a client property of this name holds a secret. */
bool fm_keyword_names_secret(const char *name);
