#include "core/expr/number_type.h"

fm_number_type fm_number_type_of(const fm_value *value) {
    const fm_type *type = fm_type_without_null(value->type);
    fm_base_type base = type ? type->base : FM_TYPE_NULL;
    if (type && type->logical == FM_LOGICAL_DECIMAL)
        return (fm_number_type){FM_NUMBER_DECIMAL, type->scale,
                                .is_wide = type->precision > FM_DECIMAL_128_DIGITS};
    if (type && type->logical == FM_LOGICAL_BIG_DECIMAL)
        return (fm_number_type){.family = FM_NUMBER_BIG_DECIMAL};
    if (base == FM_TYPE_INT || base == FM_TYPE_LONG) return (fm_number_type){.family = FM_NUMBER_LONG};
    if (base == FM_TYPE_FLOAT || base == FM_TYPE_DOUBLE) return (fm_number_type){.family = FM_NUMBER_DOUBLE};
    if (value->kind != FM_NUMBER) return (fm_number_type){.is_unknown = true};
    int64_t scale = fm_number_scale(fm_text(value));
    return (fm_number_type){.scale = FM_MIN(scale, FM_NUMBER_MAX_DIGITS)};
}

fm_number_type fm_number_type_after(fm_number_type left, fm_operator operation, fm_number_type right) {
    return (fm_number_type){
        .family = operation == FM_DIVIDE ? FM_NUMBER_DOUBLE : FM_MAX(left.family, right.family),
        .scale = operation == FM_MULTIPLY ? left.scale + right.scale : FM_MAX(left.scale, right.scale),
        .is_wide = left.is_wide || right.is_wide,
        .is_unknown = left.is_unknown || right.is_unknown,
    };
}

static const fm_type *decimal_for(fm_number_type type, const fm_value *result) {
    int precision = type.is_wide ? FM_DECIMAL_256_DIGITS : FM_DECIMAL_128_DIGITS;
    for (; precision <= FM_DECIMAL_256_DIGITS; precision *= 2)
        if (type.scale <= precision &&
            (result->kind == FM_NULL || fm_number_whole_digits_fit(fm_text(result), precision - type.scale)))
            return fm_type_decimal(precision, (int)type.scale);
    return fm_type_logical(FM_LOGICAL_BIG_DECIMAL);
}

static const fm_type *type_for(fm_number_type type, const fm_value *result) {
    if (type.family == FM_NUMBER_DOUBLE) return fm_type_primitive(FM_TYPE_DOUBLE);
    if (type.family == FM_NUMBER_UNTYPED || (type.is_unknown && result->kind == FM_NULL)) return NULL;
    if (type.family == FM_NUMBER_BIG_DECIMAL) return fm_type_logical(FM_LOGICAL_BIG_DECIMAL);
    if (type.family == FM_NUMBER_DECIMAL) return decimal_for(type, result);
    if (type.scale) return fm_type_primitive(FM_TYPE_DOUBLE);
    bool fits = result->kind == FM_NULL || fm_str_to_int64(fm_text(result), &(int64_t){0});
    return fits ? fm_type_primitive(FM_TYPE_LONG) : decimal_for(type, result);
}

void fm_number_type_apply(fm_number_type type, fm_value *result) {
    result->type = type_for(type, result);
}
