#include "core/base/arena.h"

#include <stdarg.h>
#include <stdio.h>

enum { BLOCK_BYTES = 64 * 1024, SPARE_BLOCKS = 16 };

typedef struct fm_arena_block {
    struct fm_arena_block *previous;
    size_t size;
    uintptr_t origin;
    size_t spares; /* In the spare list: this block and those behind it. */
    char bytes[];
} block;

typedef struct fm_arena_cleanup {
    struct fm_arena_cleanup *previous;
    void (*release)(void *);
    void *object;
} cleanup;

void *fm_arena_grow(fm_arena *arena, size_t size) {
    block *added = arena->spare;
    if (added && size <= BLOCK_BYTES) {
        arena->spare = added->previous;
    } else {
        added = fm_alloc(sizeof *added + FM_MAX(size, BLOCK_BYTES));
        added->size = FM_MAX(size, BLOCK_BYTES);
        ASAN_POISON_MEMORY_REGION(added->bytes, added->size);
    }
    arena->origin = added->origin = (uintptr_t)added->bytes - fm_arena_used(arena);
    added->previous = arena->block;
    arena->block = added;
    arena->next = added->bytes + size;
    arena->end = added->bytes + added->size;
    return added->bytes;
}

void *fm_arena_zeroed(fm_arena *arena, size_t size) {
    return memset(fm_arena_alloc(arena, size), 0, size);
}

void *fm_arena_enlarge(fm_arena *arena, const void *memory, size_t size, size_t new_size) {
    void *larger = fm_arena_alloc(arena, new_size);
    return size ? memcpy(larger, memory, size) : larger;
}

fm_str fm_arena_copy(fm_arena *arena, fm_str text) {
    if (!text.data) return text;
    char *copy = fm_arena_enlarge(arena, text.data, text.length, text.length + 1);
    copy[text.length] = '\0';
    return (fm_str){copy, text.length};
}

fm_str fm_arena_printf(fm_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = fm_arena_alloc(arena, length + 1);
    va_start(arguments, format);
    vsnprintf(text, length + 1, format, arguments);
    va_end(arguments);
    return (fm_str){text, length};
}

__attribute__((noinline)) static void release_blocks(fm_arena *arena, block *kept) {
    while (arena->block != kept) {
        block *released = arena->block;
        arena->block = released->previous;
        size_t spares = arena->spare ? arena->spare->spares : 0;
        if (released->size > BLOCK_BYTES || spares == SPARE_BLOCKS) {
            free(released);
            continue;
        }
        ASAN_POISON_MEMORY_REGION(released->bytes, released->size);
        released->previous = arena->spare;
        released->spares = spares + 1;
        arena->spare = released;
    }
    arena->origin = kept ? kept->origin : 0;
    arena->end = kept ? kept->bytes + kept->size : NULL;
}

void fm_arena_rewind(fm_arena *arena, fm_arena_mark mark) {
    if (arena->block != mark.block) release_blocks(arena, mark.block);
    arena->next = mark.next;
    ASAN_POISON_MEMORY_REGION(arena->next, (uintptr_t)arena->end - (uintptr_t)arena->next);
}

void fm_arena_reset(fm_arena *arena) {
    /* Most messages fit the first block, which then stays in place. */
    block *last = arena->block;
    bool stays = last && !last->previous && last->size == BLOCK_BYTES;
    fm_arena_rewind(arena, stays ? (fm_arena_mark){last, last->bytes} : (fm_arena_mark){0});
}

void fm_arena_defer(fm_arena *arena, void (*release)(void *), void *object) {
    cleanup *added = fm_alloc(sizeof *added);
    *added = (cleanup){arena->cleanups, release, object};
    arena->cleanups = added;
}

void fm_arena_free(fm_arena *arena) {
    for (cleanup *next; (next = arena->cleanups); free(next)) {
        arena->cleanups = next->previous;
        next->release(next->object);
    }
    fm_arena_rewind(arena, (fm_arena_mark){0});
    for (block *next; (next = arena->spare); free(next))
        arena->spare = next->previous;
}
