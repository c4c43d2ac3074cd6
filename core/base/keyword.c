#include "core/base/keyword.h"

#include <ctype.h>

enum { LONGEST_NAME = 48, SHORTEST_PREFIX = 3 };

static int folded(char letter) {
    return letter == '-' ? '_' : tolower((unsigned char)letter);
}

static size_t shared_prefix(fm_str a, fm_str b) {
    size_t length = 0;
    while (length < a.length && length < b.length && folded(a.data[length]) == folded(b.data[length]))
        length++;
    return length;
}

bool fm_keyword_equal(fm_str typed, const char *keyword) {
    fm_str wanted = fm_str_of(keyword);
    return typed.length == wanted.length && shared_prefix(typed, wanted) == typed.length;
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(fm_str a, fm_str b) {
    size_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= a.length; i++)
        for (size_t j = 0; j <= b.length; j++) {
            size_t best = i + j;
            if (i && j) {
                best = cost[i - 1][j - 1] + (folded(a.data[i - 1]) != folded(b.data[j - 1]));
                best = FM_MIN(best, FM_MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && folded(a.data[i - 1]) == folded(b.data[j - 2]) &&
                folded(a.data[i - 2]) == folded(b.data[j - 1]))
                best = FM_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return cost[a.length][b.length];
}

const char *fm_keyword_nearest(fm_str typed, const char *const *names) {
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (; *names && typed.length <= LONGEST_NAME; names++) {
        fm_str name = fm_str_of(*names);
        if (name.length > LONGEST_NAME) continue;
        size_t distance = edit_distance(typed, name), shorter = FM_MIN(typed.length, name.length);
        bool is_prefix = shorter >= SHORTEST_PREFIX && shared_prefix(typed, name) == shorter;
        if (distance < least && (is_prefix || distance <= (shorter + 1) / 3)) {
            nearest = *names;
            least = distance;
        }
    }
    return nearest;
}

const char *fm_keyword_advice(fm_arena *arena, fm_str typed, const char *const *names) {
    const char *nearest = fm_keyword_nearest(typed, names);
    if (nearest) return fm_arena_printf(arena, "did you mean '%s'?", nearest).data;
    const char *advice = "expected";
    for (size_t i = 0; names[i]; i++) {
        const char *joint = i == 0 ? "" : names[i + 1] ? "," : " or";
        advice = fm_arena_printf(arena, "%s%s %s", advice, joint, names[i]).data;
    }
    return advice;
}

bool fm_keyword_names_secret(const char *name) {
    static const char *const marks[] = {
        "passw",  "passphrase", "_pass",   "_pwd",     "secret",  "token",      "credential",        "jaas",
        "apikey", "api_key",    "key.pem", "_key_pem", "private", "access_key", "oauthbearer.config"};
    if (strcasestr(name, "endpoint")) return false;
    for (size_t i = 0; i < FM_COUNT(marks); i++)
        if (strcasestr(name, marks[i])) return true;
    return false;
}
