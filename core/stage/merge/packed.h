/* A small record as one run of bytes, about a third the size of its tree. Most open groups hold a few
 * members and wait. It points to types, so it is never stored. */
#pragma once

#include "core/record/value.h"

enum { FM_PACKED_MAX_BYTES = 2048 };

/* Returns the bytes written, or 0 if the value is too large. */
size_t fm_pack(const fm_value *value, char bytes[FM_PACKED_MAX_BYTES]);
/* Borrows from `bytes`. */
fm_value fm_unpack(fm_arena *arena, const char *bytes);
