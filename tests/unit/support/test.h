/* cmocka, and the checks and the seeded generator that unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/record/value.h"

/* The cmocka signature, without an unused parameter in every test. */
#define TEST(name) static void name(void **state __attribute__((unused)))

void assert_text(fm_str actual, const char *expected);

typedef struct {
    uint64_t state;
} test_random;

/* A number below `bound`. */
uint64_t test_below(test_random *random, uint64_t bound);
/* A tree of small maps and lists whose names come from a few letters, so that two trees overlap. */
fm_value test_random_value(test_random *random, fm_arena *arena, int depth);
fm_value test_random_map(test_random *random, fm_arena *arena, int depth);
