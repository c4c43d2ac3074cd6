/* Avro's names: making them legal, and telling by them which branch of a union is a value's own. */
#pragma once

#include "core/record/type.h"

/* Such as "long" and "timestamp-millis". FM_LOGICAL_NONE gives NULL. */
const char *fm_avro_base_name(fm_base_type base);
const char *fm_avro_logical_name(fm_logical_type logical);
const char *fm_avro_origin_name(fm_type_origin origin);

bool fm_avro_is_legal_name(fm_str name);
/* Whether Avro's specification allows it for a type: `Order` or `com.example.Order`, but not `long`. */
bool fm_avro_is_legal_full_name(fm_str name);

/* The name with each run of illegal characters as `_`, and `_` before a leading digit. */
fm_str fm_avro_legal_name(fm_arena *arena, fm_str name);
/* The same for each part between dots. */
fm_str fm_avro_legal_full_name(fm_arena *arena, fm_str name);
/* The name with each illegal character as `_u00f6` or `_U0001f600`. No two names give the same. */
fm_str fm_avro_escaped_name(fm_arena *arena, fm_str name);

/* A name without its namespace. */
static inline fm_str fm_avro_short_name(fm_str name) {
    const char *dot = memrchr(name.data, '.', name.length);
    return dot ? (fm_str){dot + 1, (size_t)(name.data + name.length - dot - 1)} : name;
}

static inline bool fm_avro_has_namespace(fm_str name) {
    return memchr(name.data, '.', name.length);
}

/* A type's full name from before it was made legal. */
static inline fm_str fm_avro_source_name(const fm_type *type) {
    return type->original_name.data ? type->original_name : type->name;
}

/* Whether a derived type's name is `wanted`, with the number that it got because that was taken. */
bool fm_avro_stands_in(fm_str name, fm_str wanted);

/* What a named type of a schema is to the one that a value was read with, from the nearest on. */
typedef enum {
    FM_AVRO_SAME_NAME,
    FM_AVRO_NAMESAKE, /* In another namespace, which Avro disregards, or standing in. */
    FM_AVRO_OTHER_NAME,
    FM_AVRO_TWIN_NAME, /* Of another branch of the value's union: to write it there would alter it. */
} fm_avro_name_match;

fm_avro_name_match fm_avro_match_name(const fm_type *type, const fm_type *own);

/* A derived schema's name, and the start of the names of the records that had none. It has no namespace,
 * since Avro cannot refer from inside one to a type outside all. */
#define FM_DERIVED_NAME "FlatmillRecord"

static inline bool fm_avro_is_made_up(const fm_type *record) {
    return fm_str_starts_with(record->name, FM_STR(FM_DERIVED_NAME));
}
