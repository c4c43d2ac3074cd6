#include "core/expr/functions/result_type.h"

#include "core/codec/avro/encode_scalar.h"

static bool is_number_type(const fm_type *type) {
    if (type->logical) return type->logical == FM_LOGICAL_DECIMAL || type->logical == FM_LOGICAL_BIG_DECIMAL;
    return type->base >= FM_TYPE_INT && type->base <= FM_TYPE_DOUBLE;
}

void fm_literal_take_type(fm_arena *arena, const fm_type *type, fm_value *literal) {
    type = fm_type_without_null(type);
    if (!type || literal->kind != FM_NUMBER || !is_number_type(type)) return;
    fm_buffer encoded = {0};
    if (fm_avro_encode_scalar(type, FM_AVRO_CONVERT, arena, literal, &encoded)) literal->type = type;
    fm_buffer_free(&encoded);
}

static const fm_value *first_selected(const fm_value *value, const fm_path_step *step) {
    size_t position = 0;
    if (!value || !fm_is_container(value) || !value->length) return NULL;
    if (step->kind == FM_STEP_CHILD)
        return fm_place_step_find(&step->child, value, &position) ? fm_child(value, position) : NULL;
    return value->kind == FM_LIST ? fm_child(value, 0) : NULL;
}

static const fm_type *type_below(const fm_type *type, const fm_path_step *step) {
    type = fm_type_without_null(type);
    if (!type) return NULL;
    if (type->base != FM_TYPE_RECORD) return type->element;
    for (size_t i = 0; step->kind == FM_STEP_CHILD && i < type->count; i++)
        if (fm_str_equal(type->fields[i].name, step->child.name)) return type->fields[i].type;
    return NULL;
}

const fm_type *fm_argument_path_type(const fm_call *call, size_t position) {
    const fm_term *argument = call->term->operands.items[position];
    if (argument->kind != FM_TERM_PATH) return NULL;
    const fm_path *path = argument->path;
    const fm_value *value = call->scope->record;
    if (path->climb != FM_CLIMB_TO_ROOT) {
        const fm_match *start = call->current;
        for (size_t i = 0; start && i < path->climb; i++)
            start = start->parent;
        value = start ? start->value : NULL;
    }
    const fm_type *type = value ? value->type : NULL;
    for (size_t i = 0; i < path->steps.count; i++) {
        const fm_path_step *step = &path->steps.items[i];
        if (step->any_depth) return NULL;
        if (step->kind == FM_STEP_CONDITION) continue;
        value = first_selected(value, step);
        type = value ? value->type : type_below(type, step);
    }
    return type;
}
