#include "core/codec/avro/derive_branch.h"

#include "core/codec/avro/attributes.h"
#include "core/codec/avro/encode_scalar.h"
#include "core/codec/avro/logical.h"
#include "core/codec/avro/node.h"

#define CONNECT_TYPE FM_STR("connect.type")

/* Numbers go from narrow to wide, since some readers take the first branch that a value can be promoted
 * to. The first branch stays, as a default belongs to it. */
fm_shape *fm_branch_add(fm_shapes *shapes, fm_slot *slot, fm_shape *shape) {
    size_t position = slot->count;
    for (size_t i = slot->count; shape->type.base >= FM_TYPE_INT && i-- > 1;) {
        fm_base_type other = slot->items[i]->type.base;
        if (other > shape->type.base && other <= FM_TYPE_DOUBLE) position = i;
    }
    fm_slot_insert(shapes, slot, position, shape);
    return shape;
}

static bool is_alike(const fm_shape *shape, const fm_type *type) {
    const fm_type *own = &shape->type;
    return own->base == type->base && own->logical == type->logical &&
           (own->logical != FM_LOGICAL_DECIMAL || own->scale == type->scale) &&
           (own->base != FM_TYPE_FIXED || own->count == type->count) &&
           !fm_avro_clashing_attribute(own, type).data;
}

fm_shape *fm_branch_by_name(const fm_slot *slot, const fm_type *type) {
    for (fm_avro_name_match match = FM_AVRO_SAME_NAME; match <= FM_AVRO_NAMESAKE; match++)
        for (size_t i = 0; i < slot->count; i++)
            if (is_alike(slot->items[i], type) && fm_avro_match_name(&slot->items[i]->type, type) == match)
                return slot->items[i];
    return NULL;
}

/* Avro cannot refer from inside a namespace to a type outside all. */
static bool can_refer(fm_site from, const fm_shape *shape) {
    return !from.record || !fm_avro_has_namespace(from.record->type.name) ||
           fm_avro_has_namespace(shape->type.name);
}

static fm_shape *named_branch(fm_shapes *shapes, fm_site at, const fm_type *type) {
    fm_shape *shape = fm_branch_by_name(at.slot, type);
    if (shape) return shape;
    shape = fm_shape_from(shapes, fm_avro_source_name(type));
    bool serves = shape && is_alike(shape, type) && can_refer(at, shape);
    return fm_branch_add(shapes, at.slot, serves ? shape : fm_shape_new(shapes, type));
}

/* Not `connect.type`, which narrows what may have gone in already. */
static void take_missing_attributes(fm_shapes *shapes, fm_shape *shape, const fm_value *attributes) {
    for (const fm_field *field = attributes->fields; field < attributes->fields + attributes->length; field++)
        if (!fm_map_get(shape->type.attributes, field->name) && !fm_str_equal(field->name, CONNECT_TYPE))
            fm_shape_set_attribute(shapes, shape, field->name, &field->value);
}

static void widen_decimal(fm_shapes *shapes, fm_shape *shape, const fm_type *type) {
    fm_shapes_touch(shapes, &shape->type.precision, sizeof shape->type.precision);
    shape->type.precision = type->precision;
    /* Connect has the precision there once more. */
    const fm_value *parameters = fm_map_get(type->attributes, FM_STR("connect.parameters"));
    if (parameters) fm_shape_set_attribute(shapes, shape, FM_STR("connect.parameters"), parameters);
}

fm_shape *fm_branch_for_type(fm_shapes *shapes, fm_site at, const fm_type *type) {
    fm_shape *shape =
        fm_avro_is_named(type) ? named_branch(shapes, at, type) : fm_slot_find(at.slot, type->base);
    if (!shape) return fm_branch_add(shapes, at.slot, fm_shape_new(shapes, type));
    if (!is_alike(shape, type)) return NULL;
    if (type->precision > shape->type.precision) widen_decimal(shapes, shape, type);
    if (type->attributes && !shape->is_published) take_missing_attributes(shapes, shape, type->attributes);
    return shape;
}

fm_shape *fm_branch_promote(fm_shapes *shapes, fm_site at, fm_base_type base) {
    if (at.member && at.member->needs_long) return NULL;
    const fm_slot *slot = at.slot;
    fm_shape *number = NULL;
    for (size_t i = 0; i < slot->count; i++) {
        if (slot->items[i]->type.base < FM_TYPE_INT || slot->items[i]->type.base > FM_TYPE_DOUBLE) continue;
        if (number) return NULL;
        number = slot->items[i];
    }
    if (!number || number->type.base > FM_TYPE_LONG || number->type.base >= base || number->type.logical ||
        number->is_needed || fm_map_get(number->type.attributes, FM_STR("connect.name")))
        return NULL;
    fm_shapes_touch(shapes, &number->type.base, sizeof number->type.base);
    number->type.base = base;
    fm_shape_set_attribute(shapes, number, CONNECT_TYPE, NULL);
    return number;
}

static bool holds(fm_shapes *shapes, const fm_type *type, const fm_value *value) {
    return fm_avro_encode_scalar(type, FM_AVRO_EXACT, fm_shapes_arena(shapes), value,
                                 fm_shapes_scratch(shapes));
}

static fm_shape *find_holder(fm_shapes *shapes, const fm_slot *slot, const fm_type *type,
                             const fm_value *value) {
    fm_shape *shape = fm_slot_find(slot, type->base);
    if (shape && !shape->type.logical && !type->logical && !shape->type.attributes) return shape;
    bool is_text = value->kind == FM_STRING && type->base == FM_TYPE_STRING;
    for (size_t i = 0; i < slot->count; i++) {
        shape = slot->items[i];
        if (shape->type.base != FM_TYPE_ENUM
                ? holds(shapes, &shape->type, value)
                : is_text && fm_shape_has_symbol(shapes, shape, fm_text(value)) &&
                      (!value->type || fm_avro_keeps_name(&shape->type, value->type, FM_AVRO_EXACT)))
            return shape;
    }
    return NULL;
}

/* A column's unit should not depend on how many digits its first value happened to have. */
static const fm_type *with_usual_unit(fm_shapes *shapes, const fm_type *type, const fm_value *value) {
    const fm_type *micros = fm_type_logical(fm_avro_in_unit(type->logical, FM_MICROS));
    return holds(shapes, micros, value) ? micros : type;
}

static fm_shape *promote_for(fm_shapes *shapes, fm_site at, const fm_type *type, const fm_value *value) {
    if (type->logical || type->base < FM_TYPE_LONG || type->base > FM_TYPE_DOUBLE) return NULL;
    const fm_type *wide = fm_type_primitive(type->base == FM_TYPE_LONG ? FM_TYPE_LONG : FM_TYPE_DOUBLE);
    return holds(shapes, wide, value) ? fm_branch_promote(shapes, at, wide->base) : NULL;
}

static fm_shape *branch_for_computed(fm_shapes *shapes, fm_site at, const fm_value *value,
                                     const fm_type **type) {
    fm_shape *shape = find_holder(shapes, at.slot, *type, value);
    if (!shape) shape = promote_for(shapes, at, *type, value);
    if (shape) return shape;
    if ((*type)->origin == FM_TYPE_UNIT_OPEN) *type = with_usual_unit(shapes, *type, value);
    return fm_branch_for_type(shapes, at, *type);
}

static fm_shape *branch_for_read(fm_shapes *shapes, fm_site at, const fm_value *value, const fm_type *type) {
    /* Of a long in the base, it is not known whether its values were read from Avro too. */
    const fm_shape *whole = type->base == FM_TYPE_DOUBLE ? fm_slot_find(at.slot, FM_TYPE_LONG) : NULL;
    if (whole && !whole->is_published) fm_branch_promote(shapes, at, FM_TYPE_DOUBLE);
    fm_shape *shape = fm_branch_for_type(shapes, at, type);
    if (type->base == FM_TYPE_ENUM && !fm_shape_has_symbol(shapes, shape, fm_text(value)))
        fm_shape_add_symbols(shapes, shape, type);
    return shape;
}

fm_shape *fm_branch_for_scalar(fm_shapes *shapes, fm_site at, const fm_value *value, const fm_type **type) {
    *type = fm_avro_exact_type(value);
    fm_shape *shape = (*type)->origin == FM_TYPE_READ ? branch_for_read(shapes, at, value, *type)
                                                      : branch_for_computed(shapes, at, value, type);
    if (!shape || value->kind != FM_NUMBER || shape->type.base > FM_TYPE_LONG) return shape;
    if (!fm_avro_fits_connect_type(&shape->type, value))
        fm_shape_set_attribute(shapes, shape, CONNECT_TYPE, NULL);
    bool is_read = (*type)->origin == FM_TYPE_READ, needs_long = !is_read && fm_avro_needs_long(value);
    if (needs_long && at.member) fm_member_keep_long(shapes, at.member);
    if (!shape->is_needed && (is_read || needs_long)) {
        fm_shapes_touch(shapes, &shape->is_needed, sizeof shape->is_needed);
        shape->is_needed = true;
    }
    return shape;
}
