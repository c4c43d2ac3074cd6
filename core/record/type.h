/* The Avro type that a value was read with or cast to. Types are immutable and outlive the values
 * that point to them. A value has its union's branch as its type; a null has the union itself, so that
 * what it could have been is known. Equal types need not share an address. */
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

/* How firmly a derived schema keeps to a value's type. */
typedef enum {
    FM_TYPE_COMPUTED,  /* By cast or a function: the value goes into any branch that holds it exactly. */
    FM_TYPE_UNIT_OPEN, /* The same, for a time whose digits nobody chose: a new field has microseconds. */
    FM_TYPE_READ,      /* From an Avro schema: the value keeps it. */
    FM_TYPE_ORIGIN_COUNT
} fm_type_origin;

typedef struct {
    fm_str name; /* Any text, so it may need an escape in JSON. */
    const fm_type *type;
    fm_str original_name; /* Its `flatmill.name`, or absent. */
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
    fm_type_origin origin;
    const fm_value *attributes; /* A map of what else its schema says, such as `connect.name`, or NULL. */
    fm_str original_name;       /* The `flatmill.name` of a record, enum or fixed, or absent. */
    /* If it shares a union with other records, enums or fixeds of its kind, the list of all their names. */
    const fm_value *twins;
    /* Of a record, array or map: no child is a union of several records and maps. False is always safe. */
    bool is_unbranched;
    bool may_become_double; /* A long of a derived subject whose numbers all fit one so far. */
};

/* The shared, computed type for a base from FM_TYPE_NULL to FM_TYPE_STRING. */
const fm_type *fm_type_primitive(fm_base_type base);
/* The shared, computed type for a logical type with no parameters: all but decimal and duration. */
const fm_type *fm_type_logical(fm_logical_type logical);
/* The precisions of 128 and 256 bits, which most readers take. */
enum { FM_DECIMAL_128_DIGITS = 38, FM_DECIMAL_256_DIGITS = 76 };
/* The shared, computed decimal of one of those precisions. */
const fm_type *fm_type_decimal(int precision, int scale);
/* A primitive or logical type with any origin. */
const fm_type *fm_type_shared(fm_base_type base, fm_logical_type logical, fm_type_origin origin);
/* For a time or datetime from a bare cast; `logical` is the unit that its text is spelled in. */
const fm_type *fm_type_unit_open(fm_logical_type logical);

/* Of a union of null and one other branch, that branch. Any other type, or NULL, is itself. */
static inline const fm_type *fm_type_without_null(const fm_type *type) {
    if (!type || type->base != FM_TYPE_UNION || type->count != 2) return type;
    if (type->branches[0]->base == FM_TYPE_NULL) return type->branches[1];
    return type->branches[1]->base == FM_TYPE_NULL ? type->branches[0] : type;
}

/* The record that a null of this type stands for: the one branch beside null. Otherwise NULL. */
static inline const fm_type *fm_type_absent_record(const fm_type *type) {
    type = fm_type_without_null(type);
    return type && type->base == FM_TYPE_RECORD ? type : NULL;
}

/* An empty map to write where `null` is, or is missing: of the Avro record or map that it stands for. */
fm_value fm_map_in_place_of(const fm_value *null);
