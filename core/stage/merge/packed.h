/* A small record as one run of bytes, about a third the size of its tree. Most open groups hold a few
 * members and wait. It points to types, so it is never stored. */
#pragma once

#include "core/stage/merge/tree.h"

enum { FM_PACKED_MAX_BYTES = 2048 };

/* Returns the bytes written, or 0 if the values are too large. */
size_t fm_pack(const fm_value *values, size_t count, char bytes[FM_PACKED_MAX_BYTES]);
/* Reads one value and returns its end. The bytes belong to the tree, and so does the value. If it is a
 * container it has room for `spare` more children. */
const char *fm_unpack(fm_tree *tree, const char *bytes, size_t spare, fm_value *value);
