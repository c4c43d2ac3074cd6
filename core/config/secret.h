/* Keeps secrets out of diagnostics and the log. */
#pragma once

#include "core/base/buffer.h"

/* Appends `text` with *** for each of the secrets, and for the user info of each URL. */
void fm_secrets_mask(fm_str text, const fm_str *secrets, size_t count, fm_buffer *out);
