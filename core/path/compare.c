/* Comparisons between two sets of values. */
#include "core/path/evaluate.h"
#include "core/record/number.h"

/* Up to so many values on a side, trying every pair is cheaper than sorting. */
enum { FEW_VALUES = 8 };

typedef struct fm_sort_key {
    fm_kind kind;
    fm_str text;
} sort_key;

fm_str fm_scalar_text(const fm_value *value) {
    if (value->kind == FM_BOOL) return value->boolean ? FM_STR("true") : FM_STR("false");
    return value->kind == FM_STRING || value->kind == FM_NUMBER ? fm_text(value) : (fm_str){0};
}

static bool has_order(fm_kind kind) {
    return kind == FM_NUMBER || kind == FM_STRING;
}

static int compare_texts(fm_kind kind, fm_str a, fm_str b) {
    return kind == FM_NUMBER ? fm_number_compare(a, b) : fm_str_compare(a, b);
}

static bool related(fm_arena *scratch, const fm_value *left, unsigned relations, const fm_value *right) {
    if (relations == FM_EQUAL) return fm_value_equal(scratch, left, right);
    if (left->kind != right->kind || !has_order(left->kind)) return false;
    int order = compare_texts(left->kind, fm_text(left), fm_text(right));
    return relations & (order < 0 ? FM_BELOW : order > 0 ? FM_ABOVE : FM_EQUAL);
}

static sort_key key_of(fm_arena *arena, const fm_value *value) {
    if (!fm_is_container(value)) return (sort_key){value->kind, fm_scalar_text(value)};
    fm_buffer canonical = {0};
    fm_value_canonical(arena, value, &canonical);
    sort_key key = {value->kind, fm_arena_copy(arena, fm_buffer_text(&canonical))};
    fm_buffer_free(&canonical);
    return key;
}

static int compare_keys(const void *left, const void *right) {
    const sort_key *a = left, *b = right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : compare_texts(a->kind, a->text, b->text);
}

static const sort_key *sorted_keys(fm_run *run, const fm_values *values) {
    if (values->sorted && *values->sorted) return *values->sorted;
    sort_key *keys = FM_ARENA_ARRAY(run->scope->arena, sort_key, values->count);
    for (size_t i = 0; i < values->count; i++)
        keys[i] = key_of(run->scope->arena, &values->items[i]);
    qsort(keys, values->count, sizeof *keys, compare_keys);
    if (values->sorted) {
        *values->sorted = keys;
        run->kept++;
    }
    return keys;
}

/* How many keys are below `key`, or with `or_equal` not above it. */
static size_t count_below(const sort_key *keys, size_t count, const sort_key *key, bool or_equal) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (compare_keys(&keys[middle], key) < (int)or_equal)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static bool any_related_to_sorted(fm_run *run, const fm_values *left, unsigned relations,
                                  const fm_values *right) {
    const sort_key *keys = sorted_keys(run, right);
    for (size_t i = 0; i < left->count; i++) {
        if (relations != FM_EQUAL && !has_order(left->items[i].kind)) continue;
        sort_key key = key_of(run->scope->arena, &left->items[i]);
        size_t first = count_below(keys, right->count, &key, false);
        size_t end = count_below(keys, right->count, &key, true);
        if (((relations & FM_EQUAL) && first < end) ||
            ((relations & FM_ABOVE) && first > 0 && keys[first - 1].kind == key.kind) ||
            ((relations & FM_BELOW) && end < right->count && keys[end].kind == key.kind))
            return true;
    }
    return false;
}

static unsigned mirrored(unsigned relations) {
    return relations == FM_EQUAL ? relations : relations ^ (FM_BELOW | FM_ABOVE);
}

bool fm_any_related(fm_run *run, const fm_values *left, unsigned relations, const fm_values *right) {
    if (left->count > FEW_VALUES && left->sorted)
        return any_related_to_sorted(run, right, mirrored(relations), left);
    if (right->count > FEW_VALUES && (right->sorted || left->count > FEW_VALUES))
        return any_related_to_sorted(run, left, relations, right);
    for (size_t i = 0; i < left->count; i++)
        for (size_t j = 0; j < right->count; j++)
            if (related(run->scope->arena, &left->items[i], relations, &right->items[j])) return true;
    return false;
}

static bool match_each(const fm_regex *regex, const fm_values *subjects, bool *matches,
                       const fm_scope *scope) {
    for (size_t i = 0; i < subjects->count && !*matches; i++) {
        fm_str text = fm_scalar_text(&subjects->items[i]);
        if (text.data && !fm_regex_match(regex, text, scope->backtracked, matches, scope->error))
            return false;
    }
    return true;
}

bool fm_any_matches(fm_run *run, const fm_term *term, const fm_match *current, const fm_values *subjects,
                    fm_regex_mode mode, bool *matches) {
    *matches = false;
    if (term->regex) return match_each(term->regex, subjects, matches, run->scope);
    fm_value pattern;
    if (!fm_evaluate_single(run, term->operands.items[1], current, &pattern)) return false;
    if (!fm_scalar_text(&pattern).data) return true;
    fm_regex *regex = fm_regex_new(fm_scalar_text(&pattern), mode, run->scope->error);
    bool ok = regex && match_each(regex, subjects, matches, run->scope);
    fm_regex_free(regex);
    return ok;
}
