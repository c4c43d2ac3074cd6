/* Characters of valid UTF-8, the same in every locale. */
#pragma once

#include "core/base/str.h"

size_t fm_unicode_length(fm_str text);
/* Without the white space at both ends. */
fm_str fm_unicode_trim(fm_str text);
/* The text in the other case, by Unicode's full rules. The caller frees it. */
char *fm_unicode_recase(fm_str text, bool upper, size_t *length);
/* At most the first `count` characters. */
fm_str fm_unicode_prefix(fm_str text, size_t count);
