#include "core/expr/compare.h"

#include "core/record/bytes.h"
#include "core/record/comparison.h"

/* Up to so many values on a side, trying every pair is cheaper than an index. */
enum { FEW_VALUES = 8 };

typedef FM_VECTOR(const fm_value *) value_refs;

typedef struct {
    fm_str key;
    const fm_value *value;
} keyed_value;

/* Values of one comparison class. Its extremes on a basis are found when they are first needed. */
typedef struct {
    unsigned class;
    value_refs members;
    const fm_value *lowest[FM_BASIS_COUNT], *highest[FM_BASIS_COUNT];
} value_class;

/* What makes many comparisons with one set cheap: its keys for equality, and its extremes for order. */
typedef struct fm_value_index {
    const keyed_value *by_key;
    FM_VECTOR(value_class) classes;
} value_index;

fm_str fm_scalar_text(const fm_value *value) {
    if (value->kind == FM_BOOL) return value->boolean ? FM_STR("true") : FM_STR("false");
    return value->kind == FM_STRING || value->kind == FM_NUMBER ? fm_text(value) : (fm_str){0};
}

fm_str fm_scalar_bytes(fm_arena *arena, const fm_value *value) {
    return fm_is_bytes(value) ? fm_string_bytes(arena, value) : fm_scalar_text(value);
}

static bool related(fm_arena *scratch, const fm_value *left, unsigned relations, const fm_value *right) {
    if (relations == FM_EQUAL) return fm_compares_equal(scratch, left, right);
    fm_basis basis = fm_basis_between(left, right, true);
    if (!basis) return false;
    int order = fm_compare_on(basis, left, right);
    return relations & (order < 0 ? FM_BELOW : order > 0 ? FM_ABOVE : FM_EQUAL);
}

static int compare_keys(const void *a, const void *b) {
    const keyed_value *left = a, *right = b;
    int order = fm_str_compare(left->key, right->key);
    return order ? order : (left->value > right->value) - (left->value < right->value);
}

static const keyed_value *sorted_by_key(fm_arena *arena, const fm_values *values) {
    keyed_value *keyed = FM_ARENA_ARRAY(arena, keyed_value, values->count);
    for (size_t i = 0; i < values->count; i++)
        keyed[i] = (keyed_value){fm_equality_key(arena, &values->items[i]), &values->items[i]};
    qsort(keyed, values->count, sizeof *keyed, compare_keys);
    return keyed;
}

static bool has_equal(fm_arena *arena, const keyed_value *keyed, size_t count, const fm_value *value) {
    fm_str key = fm_equality_key(arena, value);
    size_t at = 0;
    for (size_t end = count; at < end;) {
        size_t middle = at + (end - at) / 2;
        if (fm_str_compare(keyed[middle].key, key) < 0)
            at = middle + 1;
        else
            end = middle;
    }
    for (; at < count && fm_str_equal(keyed[at].key, key); at++)
        if (fm_compares_equal(arena, value, keyed[at].value)) return true;
    return false;
}

static void sort_into_classes(fm_arena *arena, const fm_values *values, value_index *index) {
    for (const fm_value *value = values->items; value < values->items + values->count; value++) {
        unsigned class = fm_comparison_class(value);
        size_t at = 0;
        while (at < index->classes.count && index->classes.items[at].class != class)
            at++;
        if (at == index->classes.count) FM_ARENA_PUSH(arena, index->classes, (value_class){.class = class});
        FM_ARENA_PUSH(arena, index->classes.items[at].members, value);
    }
}

static void find_extremes(value_class *class, fm_basis basis) {
    const fm_value *lowest = class->members.items[0], *highest = lowest;
    for (size_t i = 1; i < class->members.count; i++) {
        const fm_value *member = class->members.items[i];
        if (fm_compare_on(basis, member, lowest) < 0) lowest = member;
        if (fm_compare_on(basis, member, highest) > 0) highest = member;
    }
    class->lowest[basis] = lowest;
    class->highest[basis] = highest;
}

/* A value is below some member if it is below the highest, and above some if it is above the lowest. */
static bool has_ordered(fm_arena *scratch, const value_index *index, const fm_value *value,
                        unsigned relations) {
    for (size_t i = 0; i < index->classes.count; i++) {
        value_class *class = &index->classes.items[i];
        fm_basis basis = fm_basis_between(value, class->members.items[0], true);
        if (!basis) continue;
        if (!class->lowest[basis]) find_extremes(class, basis);
        if (related(scratch, value, relations,
                    relations & FM_BELOW ? class->highest[basis] : class->lowest[basis]))
            return true;
    }
    return false;
}

static bool any_related_to_indexed(fm_arena *arena, size_t *kept, const fm_values *left, unsigned relations,
                                   const fm_values *right) {
    value_index own = {0}, *index = &own;
    if (right->index) {
        if (!*right->index) *right->index = FM_ARENA_NEW(arena, value_index);
        index = *right->index;
    }
    if (relations == FM_EQUAL ? !index->by_key : !index->classes.count) {
        if (relations == FM_EQUAL)
            index->by_key = sorted_by_key(arena, right);
        else
            sort_into_classes(arena, right, index);
        *kept += right->index != NULL;
    }
    for (size_t i = 0; i < left->count; i++)
        if (relations == FM_EQUAL ? has_equal(arena, index->by_key, right->count, &left->items[i])
                                  : has_ordered(arena, index, &left->items[i], relations))
            return true;
    return false;
}

static unsigned mirrored(unsigned relations) {
    return relations == FM_EQUAL ? relations : relations ^ (FM_BELOW | FM_ABOVE);
}

bool fm_any_related(fm_arena *arena, size_t *kept, const fm_values *left, unsigned relations,
                    const fm_values *right) {
    if (left->count > FEW_VALUES && left->index)
        return any_related_to_indexed(arena, kept, right, mirrored(relations), left);
    if (right->count > FEW_VALUES && (right->index || left->count > FEW_VALUES))
        return any_related_to_indexed(arena, kept, left, relations, right);
    for (size_t i = 0; i < left->count; i++)
        for (size_t j = 0; j < right->count; j++)
            if (related(arena, &left->items[i], relations, &right->items[j])) return true;
    return false;
}

bool fm_any_matches(const fm_regex *regex, const fm_values *subjects, bool *matches, const fm_scope *scope) {
    for (size_t i = 0; i < subjects->count && !*matches; i++) {
        fm_str text = fm_scalar_bytes(scope->arena, &subjects->items[i]);
        if (fm_is_bytes(&subjects->items[i]) && !fm_utf8_valid(text)) continue;
        if (text.data && !fm_regex_match(regex, text, scope->backtracked, matches, scope->error))
            return false;
    }
    return true;
}
