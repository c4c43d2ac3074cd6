#include "core/codec/avro/attributes.h"

#include "core/codec/avro/names.h"
#include "core/record/number.h"

const fm_value *fm_avro_with_attribute(fm_arena *arena, const fm_value *attributes, fm_str name,
                                       const fm_value *value) {
    size_t length = attributes ? attributes->length : 0, count = 0;
    fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, length + 1);
    for (size_t i = 0; i < length; i++)
        if (!fm_str_equal(attributes->fields[i].name, name)) fields[count++] = attributes->fields[i];
    if (value) fields[count++] = (fm_field){fm_arena_copy(arena, name), fm_value_copy(arena, value)};
    fm_value *map = FM_ARENA_NEW(arena, fm_value);
    *map = fm_map(fields, count);
    return map;
}

static bool is_known_logical(const fm_value *name) {
    for (fm_logical_type logical = FM_LOGICAL_NONE + 1; logical < FM_LOGICAL_COUNT; logical++)
        if (name->kind != FM_STRING || fm_str_equal(fm_text(name), fm_str_of(fm_avro_logical_name(logical))))
            return true;
    return false;
}

bool fm_avro_is_structural(fm_str attribute) {
    static const char *const names[] = {
        "type",   "name", "namespace",           "fields",       "symbols", "items",
        "values", "size", FM_AVRO_ORIGINAL_NAME, FM_AVRO_EXTENDS};
    for (size_t i = 0; i < FM_COUNT(names); i++)
        if (fm_str_equal(attribute, fm_str_of(names[i]))) return true;
    return false;
}

static bool travels(const fm_field *attribute, fm_logical_type logical) {
    /* Connect would read `connect.default` in the place of each null. */
    static const char *const staying[] = {"aliases",         "doc",          "default",
                                          "connect.default", FM_AVRO_ORIGIN, FM_AVRO_TWINS};
    fm_str name = attribute->name;
    if (fm_avro_is_structural(name)) return false;
    for (size_t i = 0; i < FM_COUNT(staying); i++)
        if (fm_str_equal(name, fm_str_of(staying[i]))) return false;
    if (fm_str_equal(name, FM_STR("logicalType"))) return !is_known_logical(&attribute->value);
    return !logical || !(fm_str_equal(name, FM_STR("precision")) || fm_str_equal(name, FM_STR("scale")));
}

const fm_value *fm_avro_travelling_attributes(fm_arena *arena, const fm_value *json,
                                              fm_logical_type logical) {
    fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, json->length);
    size_t count = 0;
    for (size_t i = 0; i < json->length; i++)
        if (travels(&json->fields[i], logical)) fields[count++] = json->fields[i];
    if (!count) return NULL;
    fm_value *map = FM_ARENA_NEW(arena, fm_value);
    *map = fm_map(fields, count);
    return map;
}

static fm_str text_attribute(const fm_type *type, fm_str name) {
    const fm_value *value = fm_map_get(type->attributes, name);
    return value && value->kind == FM_STRING ? fm_text(value) : (fm_str){0};
}

static bool differ_in(const fm_type *a, const fm_type *b, fm_str name) {
    fm_str one = text_attribute(a, name), other = text_attribute(b, name);
    return one.data && other.data && !fm_str_equal(one, other);
}

fm_str fm_avro_clashing_attribute(const fm_type *a, const fm_type *b) {
    /* A logical type settles the meaning by itself. */
    if (!a->attributes || !b->attributes || a->logical || a->base > FM_TYPE_STRING) return (fm_str){0};
    if (differ_in(a, b, FM_STR("connect.name"))) return FM_STR("connect.name");
    return differ_in(a, b, FM_STR("logicalType")) ? FM_STR("logicalType") : (fm_str){0};
}

bool fm_avro_fits_connect_type(const fm_type *type, const fm_value *value) {
    if (type->base != FM_TYPE_INT || value->kind != FM_NUMBER) return true;
    fm_str name = text_attribute(type, FM_STR("connect.type"));
    int64_t number;
    if (!name.data || !fm_number_to_int64(fm_text(value), &number)) return true;
    if (fm_str_equal(name, FM_STR("int8"))) return number >= INT8_MIN && number <= INT8_MAX;
    return !fm_str_equal(name, FM_STR("int16")) || (number >= INT16_MIN && number <= INT16_MAX);
}
