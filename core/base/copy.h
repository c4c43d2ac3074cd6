/* For loops that copy many short texts, where a call to memcpy costs more than the copy. */
#pragma once

#include "core/base/str.h"

/* Returns the end of the copy. Two moves that overlap cover a range of lengths, and touch no other byte. */
static inline char *fm_copy_bytes(char *to, fm_str from) {
    size_t length = from.length;
    if (length > 32) {
        memcpy(to, from.data, length);
    } else if (length > 16) {
        memcpy(to, from.data, 16);
        memcpy(to + length - 16, from.data + length - 16, 16);
    } else if (length >= 4) {
        /* Four moves rather than a branch that could not be predicted. */
        size_t second = length / 8 * 4 - length / 16 * 4, third = length - 4 - second;
        memcpy(to, from.data, 4);
        memcpy(to + second, from.data + second, 4);
        memcpy(to + third, from.data + third, 4);
        memcpy(to + length - 4, from.data + length - 4, 4);
    } else if (length) {
        to[0] = from.data[0];
        to[length / 2] = from.data[length / 2];
        to[length - 1] = from.data[length - 1];
    }
    return to + length;
}
