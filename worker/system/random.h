/* Random bits from the kernel. */
#pragma once

#include <assert.h>
#include <stdint.h>
#include <sys/random.h>

static inline uint64_t fm_random(void) {
    uint64_t bits;
    ssize_t filled = getrandom(&bits, sizeof bits, 0);
    assert(filled == sizeof bits);
    return bits;
}
