/* A bump allocator. One arena owns everything made from a message and is reset after it. */
#pragma once

#include "core/base/memory.h"
#include "core/base/str.h"

/* Under ASan, all of a block is out of bounds but what is allocated, and a gap follows each allocation. */
#ifdef FM_ASAN
#include <sanitizer/asan_interface.h>
enum { FM_ARENA_GAP = 8 };
#else
#define ASAN_POISON_MEMORY_REGION(memory, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size) ((void)0)
enum { FM_ARENA_GAP = 0 };
#endif

/* Start from {0}. */
typedef struct {
    char *next, *end;
    uintptr_t origin; /* Where `next` would have started, were all blocks one. */
    struct fm_arena_block *block, *spare;
    struct fm_arena_cleanup *cleanups;
} fm_arena;

typedef struct {
    struct fm_arena_block *block;
    char *next;
} fm_arena_mark;

void *fm_arena_grow(fm_arena *arena, size_t size) __attribute__((returns_nonnull));

/* Uninitialised, aligned to 8 bytes, never NULL. */
static inline void *fm_arena_alloc(fm_arena *arena, size_t size) {
    size_t taken = (size + FM_ARENA_GAP + 7) & ~(size_t)7;
    void *memory = arena->next;
    if (taken >= (uintptr_t)arena->end - (uintptr_t)arena->next)
        memory = fm_arena_grow(arena, taken);
    else
        arena->next += taken;
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}

void *fm_arena_zeroed(fm_arena *arena, size_t size);
#define FM_ARENA_ARRAY(arena, type, count) ((type *)fm_arena_alloc((arena), sizeof(type) * (count)))
#define FM_ARENA_NEW(arena, type) ((type *)fm_arena_zeroed((arena), sizeof(type)))

/* FM_PUSH for an FM_VECTOR that lives in an arena. */
void *fm_arena_enlarge(fm_arena *arena, const void *memory, size_t size, size_t new_size);
#define FM_ARENA_PUSH(arena, vector, ...)                                                                    \
    do {                                                                                                     \
        if ((vector).count == (vector).capacity) {                                                           \
            (vector).capacity = (vector).capacity ? 2 * (vector).capacity : 8;                               \
            (vector).items =                                                                                 \
                fm_arena_enlarge((arena), (vector).items, (vector).count * sizeof *(vector).items,           \
                                 (vector).capacity * sizeof *(vector).items);                                \
        }                                                                                                    \
        (vector).items[(vector).count] = (__VA_ARGS__);                                                      \
        (vector).count++;                                                                                    \
    } while (0)

/* Both end in a NUL that the length does not count. An absent text stays absent. */
fm_str fm_arena_copy(fm_arena *arena, fm_str text);
fm_str fm_arena_printf(fm_arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline fm_arena_mark fm_arena_save(const fm_arena *arena) {
    return (fm_arena_mark){arena->block, arena->next};
}

/* The bytes that are allocated and not given back. */
static inline size_t fm_arena_used(const fm_arena *arena) {
    return (uintptr_t)arena->next - arena->origin;
}

/* Gives back everything allocated since `mark`. */
void fm_arena_rewind(fm_arena *arena, fm_arena_mark mark);
/* Gives back everything, and keeps a little for the next message. */
void fm_arena_reset(fm_arena *arena);
/* Calls `release(object)` when the arena is freed. */
void fm_arena_defer(fm_arena *arena, void (*release)(void *), void *object);
void fm_arena_free(fm_arena *arena);
