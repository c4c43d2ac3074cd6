/* Comparisons between two sets of values. */
#pragma once

#include "core/expr/regex.h"
#include "core/expr/scope.h"

/* The values that a term stands for. */
typedef struct {
    const fm_value *items;
    size_t count;
    fm_value computed; /* `items` may point here, so the struct is never copied. */
    /* For values that are compared again and again: where their index is kept. Otherwise NULL. */
    struct fm_value_index **index;
} fm_values;

/* How a left value stands to a right one. An operator is the set of those that satisfy it. */
enum { FM_BELOW = 1, FM_EQUAL = 2, FM_ABOVE = 4 };

/* Whether any left value has one of the relations to any right value. `*kept` rises if an index that one of
 * them keeps was built in the arena. */
bool fm_any_related(fm_arena *arena, size_t *kept, const fm_values *left, unsigned relations,
                    const fm_values *right);
/* Sets `*matches` if the text of any subject matches. Fails with the scope's error. */
bool fm_any_matches(const fm_regex *regex, const fm_values *subjects, bool *matches, const fm_scope *scope);

/* A string, a number's spelling, `true` or `false`; otherwise absent. */
fm_str fm_scalar_text(const fm_value *value);
/* The same, but bytes are themselves and not their base64, so it need not be UTF-8. */
fm_str fm_scalar_bytes(fm_arena *arena, const fm_value *value);
