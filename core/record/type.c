#include "core/record/type.h"

#define EACH_ORIGIN(...)                                                                                     \
    {                                                                                                        \
        {__VA_ARGS__, .origin = FM_TYPE_COMPUTED}, {__VA_ARGS__, .origin = FM_TYPE_UNIT_OPEN},               \
            {__VA_ARGS__, .origin = FM_TYPE_READ},                                                           \
    }
#define PRIMITIVE(name) [name] = EACH_ORIGIN(.base = (name))
#define LOGICAL(name, on) [name] = EACH_ORIGIN(.base = (on), .logical = (name))

static const fm_type primitives[][FM_TYPE_ORIGIN_COUNT] = {
    PRIMITIVE(FM_TYPE_NULL),  PRIMITIVE(FM_TYPE_BOOLEAN), PRIMITIVE(FM_TYPE_INT),   PRIMITIVE(FM_TYPE_LONG),
    PRIMITIVE(FM_TYPE_FLOAT), PRIMITIVE(FM_TYPE_DOUBLE),  PRIMITIVE(FM_TYPE_BYTES), PRIMITIVE(FM_TYPE_STRING),
};

static const fm_type logicals[FM_LOGICAL_COUNT][FM_TYPE_ORIGIN_COUNT] = {
    LOGICAL(FM_LOGICAL_BIG_DECIMAL, FM_TYPE_BYTES),
    LOGICAL(FM_LOGICAL_UUID, FM_TYPE_STRING),
    LOGICAL(FM_LOGICAL_DATE, FM_TYPE_INT),
    LOGICAL(FM_LOGICAL_TIME_MILLIS, FM_TYPE_INT),
    LOGICAL(FM_LOGICAL_TIME_MICROS, FM_TYPE_LONG),
    LOGICAL(FM_LOGICAL_TIMESTAMP_MILLIS, FM_TYPE_LONG),
    LOGICAL(FM_LOGICAL_TIMESTAMP_MICROS, FM_TYPE_LONG),
    LOGICAL(FM_LOGICAL_TIMESTAMP_NANOS, FM_TYPE_LONG),
    LOGICAL(FM_LOGICAL_LOCAL_TIMESTAMP_MILLIS, FM_TYPE_LONG),
    LOGICAL(FM_LOGICAL_LOCAL_TIMESTAMP_MICROS, FM_TYPE_LONG),
    LOGICAL(FM_LOGICAL_LOCAL_TIMESTAMP_NANOS, FM_TYPE_LONG),
};

const fm_type *fm_type_primitive(fm_base_type base) {
    assert(base < FM_COUNT(primitives));
    return &primitives[base][FM_TYPE_COMPUTED];
}

const fm_type *fm_type_logical(fm_logical_type logical) {
    assert(logicals[logical]->logical != FM_LOGICAL_NONE);
    return &logicals[logical][FM_TYPE_COMPUTED];
}

#define DECIMAL(digits, places)                                                                              \
    { .base = FM_TYPE_BYTES, .logical = FM_LOGICAL_DECIMAL, .precision = (digits), .scale = (places) }
#define SCALE(n)                                                                                             \
    { DECIMAL(FM_DECIMAL_128_DIGITS, n), DECIMAL(FM_DECIMAL_256_DIGITS, n) }
#define SEVEN_SCALES(n)                                                                                      \
    SCALE(n), SCALE((n) + 1), SCALE((n) + 2), SCALE((n) + 3), SCALE((n) + 4), SCALE((n) + 5), SCALE((n) + 6)

const fm_type *fm_type_decimal(int precision, int scale) {
    static const fm_type by_scale[FM_DECIMAL_256_DIGITS + 1][2] = {
        SEVEN_SCALES(0),  SEVEN_SCALES(7),  SEVEN_SCALES(14), SEVEN_SCALES(21),
        SEVEN_SCALES(28), SEVEN_SCALES(35), SEVEN_SCALES(42), SEVEN_SCALES(49),
        SEVEN_SCALES(56), SEVEN_SCALES(63), SEVEN_SCALES(70)};
    assert(scale >= 0 && scale <= precision && precision <= FM_DECIMAL_256_DIGITS);
    return &by_scale[scale][precision > FM_DECIMAL_128_DIGITS];
}

const fm_type *fm_type_shared(fm_base_type base, fm_logical_type logical, fm_type_origin origin) {
    return (logical ? fm_type_logical(logical) : fm_type_primitive(base)) + origin;
}

const fm_type *fm_type_unit_open(fm_logical_type logical) {
    return fm_type_logical(logical) + FM_TYPE_UNIT_OPEN;
}

fm_value fm_map_in_place_of(const fm_value *null) {
    fm_value map = fm_map(NULL, 0);
    const fm_type *type = null ? null->type : NULL;
    if (type && type->base == FM_TYPE_UNION && type->count == 2)
        type = type->branches[type->branches[0]->base == FM_TYPE_NULL];
    if (type && (type->base == FM_TYPE_RECORD || type->base == FM_TYPE_MAP)) map.type = type;
    return map;
}
