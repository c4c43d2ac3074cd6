#include "core/record/type.h"

const fm_type *fm_type_primitive(fm_base_type base) {
#define PRIMITIVE(name) [name] = {.base = (name) }
    static const fm_type types[] = {
        PRIMITIVE(FM_TYPE_NULL),  PRIMITIVE(FM_TYPE_BOOLEAN), PRIMITIVE(FM_TYPE_INT),
        PRIMITIVE(FM_TYPE_LONG),  PRIMITIVE(FM_TYPE_FLOAT),   PRIMITIVE(FM_TYPE_DOUBLE),
        PRIMITIVE(FM_TYPE_BYTES), PRIMITIVE(FM_TYPE_STRING),
    };
    assert(base < FM_COUNT(types));
    return &types[base];
}

const fm_type *fm_type_logical(fm_logical_type logical) {
#define LOGICAL(name, on) [name] = {.base = (on), .logical = (name) }
    static const fm_type types[FM_LOGICAL_COUNT] = {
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
    assert(types[logical].logical != FM_LOGICAL_NONE);
    return &types[logical];
}

const fm_type *fm_type_absent_record(const fm_type *type) {
    if (type && type->base == FM_TYPE_UNION && type->count == 2) {
        if (type->branches[0]->base == FM_TYPE_NULL)
            type = type->branches[1];
        else if (type->branches[1]->base == FM_TYPE_NULL)
            type = type->branches[0];
    }
    return type && type->base == FM_TYPE_RECORD ? type : NULL;
}
