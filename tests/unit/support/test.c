#include "tests/unit/support/test.h"

void assert_text(fm_str actual, const char *expected) {
    if (!fm_str_equal(actual, fm_str_of(expected)))
        fail_msg("got      %.*s\nexpected %s", FM_STR_ARG(actual), expected);
}

uint64_t test_below(test_random *random, uint64_t bound) {
    random->state = random->state * 6364136223846793005U + 1442695040888963407U;
    return (random->state >> 24) % bound;
}

fm_value test_random_map(test_random *random, fm_arena *arena, int depth) {
    static const char letters[] = "abcdef";
    fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, 6);
    size_t count = 0, first = test_below(random, 6);
    for (size_t i = 0; i < 6; i++)
        if (test_below(random, 2))
            fields[count++] =
                (fm_field){{&letters[(first + i) % 6], 1}, test_random_value(random, arena, depth - 1)};
    return fm_map(fields, count);
}

fm_value test_random_value(test_random *random, fm_arena *arena, int depth) {
    static const char *const numbers[] = {"0", "1", "1.0", "-7", "1.10", "1e400", "18446744073709551615"};
    static const char *const texts[] = {
        "", "x", "1", "caf\xc3\xa9", "a\"b\\c\n", "a longer text, to cross 16 bytes"};
    switch (test_below(random, depth > 0 ? 7 : 4)) {
    case 0: return fm_null();
    case 1: return fm_bool(test_below(random, 2));
    case 2: return fm_number(fm_str_of(numbers[test_below(random, FM_COUNT(numbers))]));
    case 3: return fm_string(fm_str_of(texts[test_below(random, FM_COUNT(texts))]));
    case 4: {
        size_t count = test_below(random, 4);
        fm_value *items = FM_ARENA_ARRAY(arena, fm_value, count);
        for (size_t i = 0; i < count; i++)
            items[i] = test_random_value(random, arena, depth - 1);
        return fm_list(items, count);
    }
    default: return test_random_map(random, arena, depth);
    }
}
