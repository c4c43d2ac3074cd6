#include "core/base/memory.h"

static void *checked(void *memory) {
    assert(memory && "out of memory");
    return memory;
}

void *fm_alloc(size_t size) {
    return checked(malloc(size ? size : 1));
}

void *fm_alloc_zeroed(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size));
}

void *fm_resize(void *memory, size_t count, size_t size) {
    return checked(reallocarray(memory, count ? count : 1, size));
}
