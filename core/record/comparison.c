#include "core/record/comparison.h"

#include "core/record/equality.h"
#include "core/record/iso_time.h"
#include "core/record/map_builder.h"
#include "core/record/number.h"

/* From milliseconds to nanoseconds. */
enum { MILLI_DIGITS = FM_NANOS - FM_MILLIS };

/* What a value is, or what its text could be read as. */
typedef enum { NO_INSTANT, ON_CALENDAR, WITHIN_DAY } timeline;

static timeline timeline_of(const fm_value *value) {
    if (value->kind != FM_STRING) return value->kind == FM_NUMBER ? ON_CALENDAR : NO_INSTANT;
    if (fm_is_instant(value)) {
        fm_logical_type logical = value->type->logical;
        return logical == FM_LOGICAL_TIME_MILLIS || logical == FM_LOGICAL_TIME_MICROS ? WITHIN_DAY
                                                                                      : ON_CALENDAR;
    }
    fm_instant instant;
    if (!fm_instant_parse(fm_text(value), &instant)) return NO_INSTANT;
    return instant.kind == FM_TIME_OF_DAY ? WITHIN_DAY : ON_CALENDAR;
}

static bool is_number(const fm_value *value) {
    return value->kind == FM_NUMBER || fm_is_not_finite(value);
}

static bool spells_number(const fm_value *value) {
    return value->kind == FM_STRING && fm_number_valid(fm_text(value));
}

static fm_basis basis_beside_instant(const fm_value *instant, const fm_value *other) {
    timeline theirs = timeline_of(other);
    if (theirs == timeline_of(instant)) return FM_AS_INSTANTS;
    if (is_number(other)) return FM_UNORDERED;
    /* Beside a date, '2024' is more likely the start of its text than 20:24. */
    return theirs == NO_INSTANT || spells_number(other) ? FM_AS_TEXT : FM_UNORDERED;
}

static bool has_order(const fm_value *value) {
    return value->kind == FM_NUMBER || (value->kind == FM_STRING && !fm_is_nan(value));
}

fm_basis fm_basis_between(const fm_value *a, const fm_value *b, bool reads_numbers) {
    if (!has_order(a) || !has_order(b)) return FM_UNORDERED;
    if (fm_is_instant(a)) return basis_beside_instant(a, b);
    if (fm_is_instant(b)) return basis_beside_instant(b, a);
    if (is_number(a) == is_number(b)) return is_number(a) ? FM_AS_NUMBERS : FM_AS_TEXT;
    return reads_numbers && spells_number(is_number(a) ? b : a) ? FM_AS_NUMBERS : FM_UNORDERED;
}

unsigned fm_comparison_class(const fm_value *value) {
    return value->kind | timeline_of(value) << 3 | fm_is_instant(value) << 5 | spells_number(value) << 6 |
           fm_is_not_finite(value) << 7 | fm_is_nan(value) << 8;
}

/* -1 or 1 for an infinity, else 0. */
static int infinite_sign(const fm_value *value) {
    return !fm_is_not_finite(value) ? 0 : fm_str_starts_with(fm_text(value), FM_STR("-")) ? -1 : 1;
}

static fm_instant instant_of(const fm_value *value) {
    fm_instant instant;
    if (value->kind == FM_STRING
            ? fm_instant_parse(fm_text(value), &instant)
            : fm_number_floor(fm_text(value), MILLI_DIGITS, &instant.nanos, &instant.rest))
        return instant;
    /* A number too large for any date lies past them all. */
    __int128 far = (__int128)1 << 126;
    return (fm_instant){.nanos = fm_str_starts_with(fm_text(value), FM_STR("-")) ? -far : far};
}

int fm_compare_on(fm_basis basis, const fm_value *a, const fm_value *b) {
    if (basis == FM_AS_TEXT) return fm_str_compare(fm_text(a), fm_text(b));
    if (basis == FM_AS_INSTANTS) {
        fm_instant left = instant_of(a), right = instant_of(b);
        return fm_instant_compare(&left, &right);
    }
    if (infinite_sign(a) || infinite_sign(b)) return infinite_sign(a) - infinite_sign(b);
    return fm_number_compare(fm_text(a), fm_text(b));
}

static bool maps_compare_equal(fm_arena *scratch, const fm_value *a, const fm_value *b) {
    fm_arena_mark mark = fm_arena_save(scratch);
    fm_map_builder names = fm_map_builder_start(scratch, b->length);
    for (size_t i = 0; i < b->length; i++)
        fm_map_builder_add(&names, b->fields[i].name, b->fields[i].value);
    bool equal = true;
    for (size_t i = 0; equal && i < a->length; i++) {
        const fm_value *other = fm_map_builder_find(&names, a->fields[i].name);
        equal = other && fm_compares_equal(scratch, &a->fields[i].value, other);
    }
    fm_arena_rewind(scratch, mark);
    return equal;
}

bool fm_compares_equal(fm_arena *scratch, const fm_value *a, const fm_value *b) {
    if (fm_is_instant(a) || fm_is_instant(b))
        return fm_basis_between(a, b, false) == FM_AS_INSTANTS && !fm_compare_on(FM_AS_INSTANTS, a, b);
    if (!fm_is_container(a)) return fm_value_equal(scratch, a, b);
    if (a->kind != b->kind || a->length != b->length) return false;
    if (a->kind == FM_MAP) return maps_compare_equal(scratch, a, b);
    for (size_t i = 0; i < a->length; i++)
        if (!fm_compares_equal(scratch, &a->items[i], &b->items[i])) return false;
    return true;
}

/* A copy in which all that could be read as an instant is its milliseconds. */
static fm_value with_instants_as_numbers(fm_arena *arena, const fm_value *value) {
    fm_instant instant;
    if (value->kind == FM_STRING && fm_instant_parse(fm_text(value), &instant))
        return fm_number_from_unscaled(arena, instant.nanos, MILLI_DIGITS);
    if (value->kind == FM_LIST) {
        fm_value *items = FM_ARENA_ARRAY(arena, fm_value, value->length);
        for (size_t i = 0; i < value->length; i++)
            items[i] = with_instants_as_numbers(arena, &value->items[i]);
        return fm_list(items, value->length);
    }
    if (value->kind != FM_MAP) return *value;
    fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, value->length);
    for (size_t i = 0; i < value->length; i++)
        fields[i] =
            (fm_field){value->fields[i].name, with_instants_as_numbers(arena, &value->fields[i].value)};
    return fm_map(fields, value->length);
}

fm_str fm_equality_key(fm_arena *arena, const fm_value *value) {
    fm_value plain = with_instants_as_numbers(arena, value);
    if (plain.kind == FM_STRING) return fm_text(&plain);
    fm_buffer canonical = {0};
    fm_value_canonical(arena, &plain, &canonical);
    fm_str key = fm_arena_copy(arena, fm_buffer_text(&canonical));
    fm_buffer_free(&canonical);
    return key;
}
