#include "core/codec/avro/binary.h"

#include "core/codec/avro/logical.h"
#include "core/codec/avro/wire.h"
#include "core/record/number.h"
#include "core/record/shape.h"

static fm_value spell_integer(fm_arena *arena, fm_logical_type logical, fm_str bytes) {
    int64_t number = 0;
    fm_str text = {0};
    fm_avro_take_long(&bytes.data, bytes.data + bytes.length, &number);
    if (!logical) return fm_integer(arena, number);
    fm_avro_time_read(arena, logical, number, &text);
    fm_value time = fm_string(text);
    time.plain = true;
    return time;
}

/* The decoder has checked the bytes, so nothing here fails. */
static fm_value spell(fm_arena *arena, const fm_value *binary) {
    const fm_type *type = binary->type;
    fm_value value;
    fm_error unused;
    fm_str bytes = fm_text(binary);
    int64_t length = 0;
    if (type->base == FM_TYPE_STRING || type->base == FM_TYPE_BYTES) {
        fm_avro_take_long(&bytes.data, bytes.data + bytes.length, &length);
        bytes.length = (size_t)length;
    }
    if (type->base == FM_TYPE_STRING)
        value = fm_string(bytes);
    else if (type->base == FM_TYPE_INT || type->base == FM_TYPE_LONG)
        value = spell_integer(arena, type->logical, bytes);
    else if (type->base == FM_TYPE_FLOAT)
        value = fm_number_from_float(arena, fm_avro_float_at(binary->text));
    else if (type->base == FM_TYPE_DOUBLE)
        value = fm_number_from_double(arena, fm_avro_double_at(binary->text));
    else
        fm_avro_bytes_read(arena, type, bytes, &value, &unused);
    value.branches = binary->branches;
    value.type = type;
    return value;
}

static bool respell(fm_arena *arena, const fm_value *value, fm_value *spelled);

const fm_value *fm_avro_all_spelled(fm_arena *arena, const fm_value *values, size_t count) {
    fm_value *copy = NULL, spelled;
    for (size_t i = 0; i < count; i++) {
        if (!respell(arena, &values[i], &spelled)) continue;
        if (!copy) copy = fm_arena_enlarge(arena, values, count * sizeof *copy, count * sizeof *copy);
        copy[i] = spelled;
    }
    return copy ? copy : values;
}

static const fm_field *spelled_fields(fm_arena *arena, const fm_value *map) {
    fm_field *copy = NULL;
    fm_value spelled;
    for (size_t i = 0; i < map->length; i++) {
        if (!respell(arena, &map->fields[i].value, &spelled)) continue;
        if (!copy)
            copy = memcpy(fm_shaped_fields(arena, fm_shape_of(map), map->length), map->fields,
                          map->length * sizeof *copy);
        copy[i].value = spelled;
    }
    return copy ? copy : map->fields;
}

/* False if the value has nothing to spell. */
static bool respell(fm_arena *arena, const fm_value *value, fm_value *spelled) {
    if (fm_is_binary(value)) {
        *spelled = spell(arena, value);
        return true;
    }
    if (!fm_is_container(value)) return false;
    *spelled = *value;
    if (value->kind == FM_MAP) return (spelled->fields = spelled_fields(arena, value)) != value->fields;
    return (spelled->items = fm_avro_all_spelled(arena, value->items, value->length)) != value->items;
}

const fm_value *fm_avro_spelled(fm_arena *arena, const fm_value *value) {
    return fm_avro_all_spelled(arena, value, 1);
}
