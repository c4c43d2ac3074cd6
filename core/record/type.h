/* The Avro type that a value was read with or cast to. Types are immutable and outlive the values
 * that point to them. A value has its union's branch as its type; a null has the union itself, so that
 * what it could have been is known. */
#pragma once

#include "core/record/value.h"

typedef enum {
    FM_TYPE_NULL,
    FM_TYPE_BOOLEAN,
    FM_TYPE_INT,
    FM_TYPE_LONG,
    FM_TYPE_FLOAT,
    FM_TYPE_DOUBLE,
    FM_TYPE_BYTES,
    FM_TYPE_STRING,
    FM_TYPE_RECORD,
    FM_TYPE_ENUM,
    FM_TYPE_ARRAY,
    FM_TYPE_MAP,
    FM_TYPE_UNION,
    FM_TYPE_FIXED,
} fm_base_type;

typedef enum {
    FM_LOGICAL_NONE,
    FM_LOGICAL_DECIMAL,
    FM_LOGICAL_BIG_DECIMAL,
    FM_LOGICAL_UUID,
    FM_LOGICAL_DATE,
    FM_LOGICAL_TIME_MILLIS,
    FM_LOGICAL_TIME_MICROS,
    FM_LOGICAL_TIMESTAMP_MILLIS,
    FM_LOGICAL_TIMESTAMP_MICROS,
    FM_LOGICAL_TIMESTAMP_NANOS,
    FM_LOGICAL_LOCAL_TIMESTAMP_MILLIS,
    FM_LOGICAL_LOCAL_TIMESTAMP_MICROS,
    FM_LOGICAL_LOCAL_TIMESTAMP_NANOS,
    FM_LOGICAL_DURATION,
    FM_LOGICAL_COUNT
} fm_logical_type;

typedef struct {
    fm_str name;
    const fm_type *type;
} fm_type_field;

struct fm_type {
    fm_base_type base;
    fm_logical_type logical;
    fm_str name;                    /* The full name of a record, enum or fixed. */
    size_t count;                   /* Fields, symbols or branches; the bytes of a fixed. */
    const fm_type_field *fields;    /* Of a record, which may be among its own descendants. */
    const fm_str *symbols;          /* Of an enum. */
    const fm_type *const *branches; /* Of a union. */
    const fm_type *element;         /* Of an array or map. */
    int precision, scale;           /* Of a decimal. */
};

/* The shared type for a base from FM_TYPE_NULL to FM_TYPE_STRING. */
const fm_type *fm_type_primitive(fm_base_type base);
/* The shared type for a logical type with no parameters: all but decimal and duration. */
const fm_type *fm_type_logical(fm_logical_type logical);
/* The record that a null of this type stands for: the one branch beside null. Otherwise NULL. */
const fm_type *fm_type_absent_record(const fm_type *type);
