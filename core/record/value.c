#include "core/record/value.h"

#include "core/record/number.h"
#include "core/record/type.h"

fm_value fm_integer(fm_arena *arena, int64_t number) {
    enum { ROOM = 20 };
    char *end = (char *)fm_arena_alloc(arena, ROOM) + ROOM, *start = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0) *--start = '-';
    return fm_number((fm_str){start, (size_t)(end - start)});
}

const char *fm_kind_phrase(const fm_value *value) {
    static const char *const phrases[] = {"null", "a boolean", "a number", "a string", "a list", "a map"};
    return phrases[value->kind];
}

const fm_value *fm_map_get(const fm_value *map, fm_str name) {
    if (!map || map->kind != FM_MAP) return NULL;
    for (size_t i = 0; i < map->length; i++)
        if (fm_str_equal(map->fields[i].name, name)) return &map->fields[i].value;
    return NULL;
}

fm_value fm_map_in_place_of(const fm_value *null) {
    fm_value map = fm_map(NULL, 0);
    const fm_type *type = null ? null->type : NULL;
    if (type && type->base == FM_TYPE_UNION && type->count == 2)
        type = type->branches[type->branches[0]->base == FM_TYPE_NULL];
    if (type && (type->base == FM_TYPE_RECORD || type->base == FM_TYPE_MAP)) map.type = type;
    return map;
}

fm_value fm_map_values(fm_arena *arena, const fm_value *map) {
    fm_value *items = FM_ARENA_ARRAY(arena, fm_value, map->length);
    for (size_t i = 0; i < map->length; i++)
        items[i] = map->fields[i].value;
    return fm_list(items, map->length);
}

static int compare_names(const void *a, const void *b) {
    return fm_str_compare(((const fm_field *)a)->name, ((const fm_field *)b)->name);
}

static const fm_field *sorted_fields(fm_arena *scratch, const fm_value *map) {
    size_t size = map->length * sizeof(fm_field);
    fm_field *fields = fm_arena_enlarge(scratch, map->fields, size, size);
    qsort(fields, map->length, sizeof *fields, compare_names);
    return fields;
}

static bool maps_equal(fm_arena *scratch, const fm_value *a, const fm_value *b) {
    fm_arena_mark mark = fm_arena_save(scratch);
    const fm_field *left = sorted_fields(scratch, a), *right = sorted_fields(scratch, b);
    bool equal = true;
    for (size_t i = 0; equal && i < a->length; i++)
        equal = fm_str_equal(left[i].name, right[i].name) &&
                fm_value_equal(scratch, &left[i].value, &right[i].value);
    fm_arena_rewind(scratch, mark);
    return equal;
}

bool fm_value_equal(fm_arena *scratch, const fm_value *a, const fm_value *b) {
    if (a->kind != b->kind) return false;
    switch ((fm_kind)a->kind) {
    case FM_NULL: return true;
    case FM_BOOL: return a->boolean == b->boolean;
    case FM_NUMBER: return fm_number_compare(fm_text(a), fm_text(b)) == 0;
    case FM_STRING: return fm_str_equal(fm_text(a), fm_text(b));
    case FM_MAP: return a->length == b->length && maps_equal(scratch, a, b);
    case FM_LIST: break;
    }
    bool equal = a->length == b->length;
    for (size_t i = 0; equal && i < a->length; i++)
        equal = fm_value_equal(scratch, &a->items[i], &b->items[i]);
    return equal;
}

/* Apart from the JSON writer, whose choice of escapes is free to change. */
static void add_canonical_text(fm_buffer *out, fm_str text) {
    fm_buffer_add_byte(out, '"');
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte < 0x20 || byte == '"' || byte == '\\')
            fm_buffer_printf(out, "\\u%04x", byte);
        else
            fm_buffer_add_byte(out, (char)byte);
    }
    fm_buffer_add_byte(out, '"');
}

void fm_value_canonical(fm_arena *scratch, const fm_value *value, fm_buffer *out) {
    switch ((fm_kind)value->kind) {
    case FM_NULL: fm_buffer_add(out, FM_STR("null")); return;
    case FM_BOOL: fm_buffer_add(out, value->boolean ? FM_STR("true") : FM_STR("false")); return;
    case FM_NUMBER: fm_number_canonical(fm_text(value), out); return;
    case FM_STRING: add_canonical_text(out, fm_text(value)); return;
    default: break;
    }
    fm_arena_mark mark = fm_arena_save(scratch);
    const fm_field *fields = value->kind == FM_MAP ? sorted_fields(scratch, value) : NULL;
    fm_buffer_add_byte(out, fields ? '{' : '[');
    for (size_t i = 0; i < value->length; i++) {
        if (i) fm_buffer_add_byte(out, ',');
        if (fields) {
            add_canonical_text(out, fields[i].name);
            fm_buffer_add_byte(out, ':');
        }
        fm_value_canonical(scratch, fields ? &fields[i].value : &value->items[i], out);
    }
    fm_buffer_add_byte(out, fields ? '}' : ']');
    fm_arena_rewind(scratch, mark);
}

fm_value fm_value_copy(fm_arena *arena, const fm_value *value) {
    fm_value copy = *value;
    if (value->kind == FM_NUMBER || value->kind == FM_STRING) {
        copy.text = fm_arena_copy(arena, fm_text(value)).data;
    } else if (value->kind == FM_LIST) {
        fm_value *items = FM_ARENA_ARRAY(arena, fm_value, value->length);
        for (size_t i = 0; i < value->length; i++)
            items[i] = fm_value_copy(arena, &value->items[i]);
        copy.items = items;
    } else if (value->kind == FM_MAP) {
        fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, value->length);
        for (size_t i = 0; i < value->length; i++) {
            fields[i].name = fm_arena_copy(arena, value->fields[i].name);
            fields[i].value = fm_value_copy(arena, &value->fields[i].value);
        }
        copy.fields = fields;
    }
    return copy;
}

bool fm_value_deeper_than(const fm_value *value, size_t depth) {
    if (!fm_is_container(value)) return false;
    if (depth == 0) return true;
    for (size_t i = 0; i < value->length; i++)
        if (fm_is_container(fm_child(value, i)) && fm_value_deeper_than(fm_child(value, i), depth - 1))
            return true;
    return false;
}
