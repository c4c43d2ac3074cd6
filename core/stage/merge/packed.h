/* A small record as one run of bytes, about a third the size of its tree. Most open groups hold a few
 * members and wait. It points to types, so it is never stored. */
#pragma once

#include "core/stage/merge/tree.h"

enum { FM_PACKED_MAX_BYTES = 2048 };

/* Writes a value at `at`, and returns its end. NULL if `at` is, or if the value comes close to `end`, which
 * is at most FM_PACKED_MAX_BYTES away. */
char *fm_pack(char *at, const char *end, const fm_value *value);

/* A copy in the tree, to unpack from. */
fm_str fm_packed_copy(fm_tree *tree, fm_str bytes);
/* Reads one value of such a copy and returns its end. The value belongs to the tree. If it is a container it
 * has room for `spare` more children. */
const char *fm_unpack(fm_tree *tree, const char *bytes, size_t spare, fm_value *value);
