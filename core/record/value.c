#include "core/record/value.h"

#include "core/record/digits.h"

fm_value fm_integer(fm_arena *arena, int64_t number) {
    char *text = fm_arena_alloc(arena, FM_DIGITS_ROOM);
    return fm_number((fm_str){text, (size_t)(fm_put_integer(text, number) - text)});
}

const char *fm_kind_phrase(const fm_value *value) {
    static const char *const phrases[] = {"null",   "a boolean", "a number", "a string",
                                          "a list", "a map",     "a number", "a string"};
    return phrases[value->kind];
}

const fm_value *fm_map_get(const fm_value *map, fm_str name) {
    if (!map || map->kind != FM_MAP) return NULL;
    for (size_t i = 0; i < map->length; i++)
        if (fm_str_equal(map->fields[i].name, name)) return &map->fields[i].value;
    return NULL;
}

fm_value fm_map_values(fm_arena *arena, const fm_value *map) {
    fm_value *items = FM_ARENA_ARRAY(arena, fm_value, map->length);
    for (size_t i = 0; i < map->length; i++)
        items[i] = map->fields[i].value;
    return fm_list(items, map->length);
}

fm_value fm_value_copy(fm_arena *arena, const fm_value *value) {
    assert(!fm_is_binary(value));
    fm_value copy = *value;
    if (value->kind == FM_NUMBER || value->kind == FM_STRING) {
        copy.text = fm_arena_copy(arena, fm_text(value)).data;
        copy.padded = false;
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
        copy.shaped = false;
    }
    return copy;
}

static bool has_deeper_child(const fm_value *container, size_t depth);

static inline __attribute__((always_inline)) bool is_deeper(const fm_value *value, size_t depth) {
    return fm_is_container(value) &&
           (!depth || (!(value->shaped && value->flat) && has_deeper_child(value, depth - 1)));
}

static bool has_deeper_child(const fm_value *container, size_t depth) {
    if (container->kind == FM_LIST) {
        for (const fm_value *item = container->items, *end = item + container->length; item != end; item++)
            if (is_deeper(item, depth)) return true;
        return false;
    }
    for (const fm_field *field = container->fields, *end = field + container->length; field != end; field++)
        if (is_deeper(&field->value, depth)) return true;
    return false;
}

bool fm_value_deeper_than(const fm_value *value, size_t depth) {
    return is_deeper(value, depth);
}
