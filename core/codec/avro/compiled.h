/* What a compiled schema knows about its types beyond fm_type. For the codec's own files. */
#pragma once

#include "core/codec/avro/schema.h"
#include "core/record/table.h"

#define FM_AVRO_NO_BRANCH SIZE_MAX

typedef struct {
    fm_str key;                   /* Its original name, or else its own. Absent if that is another's. */
    fm_str original_name;         /* May be absent. */
    const fm_value *aliases;      /* A list of strings, or NULL. */
    const fm_value *default_json; /* Or NULL. */
    fm_str default_bytes;         /* Encoded. Absent if there is no default that fits the field's type. */
} fm_avro_field;

/* Every record, enum, fixed and union of a schema is one of these. */
typedef struct {
    fm_type type;
    size_t height;           /* How deep its definition nests, with the types that it refers to. */
    bool weightless;         /* Its values take no bytes. */
    const fm_value *aliases; /* A list of strings, or NULL. */
    fm_avro_field *fields;
    fm_table by_name;       /* To an entry of `fields`, or of an enum's symbols. */
    fm_table by_key;        /* To an entry of `fields`. */
    fm_table by_alias;      /* To an entry of `fields`. */
    const fm_str *fallback; /* An enum's default symbol, or NULL. */
    size_t null_branch;     /* Or FM_AVRO_NO_BRANCH. */
    size_t sole_branch;     /* The only one that is not null, or FM_AVRO_NO_BRANCH. */
} fm_avro_node;

static inline const fm_avro_node *fm_avro_node_of(const fm_type *type) {
    return (const fm_avro_node *)type;
}

static inline bool fm_avro_is_named(const fm_type *type) {
    return type->base == FM_TYPE_RECORD || type->base == FM_TYPE_ENUM || type->base == FM_TYPE_FIXED;
}

static inline bool fm_avro_is_weightless(const fm_type *type) {
    return type->base == FM_TYPE_NULL || (fm_avro_is_named(type) && fm_avro_node_of(type)->weightless);
}

/* A name without its namespace. */
static inline fm_str fm_avro_short_name(fm_str name) {
    const char *dot = memrchr(name.data, '.', name.length);
    return dot ? (fm_str){dot + 1, (size_t)(name.data + name.length - dot - 1)} : name;
}

/* Avro resolves names without their namespaces. */
static inline bool fm_avro_are_namesakes(const fm_type *a, const fm_type *b) {
    return fm_str_equal(a->name, b->name) ||
           fm_str_equal(fm_avro_short_name(a->name), fm_avro_short_name(b->name));
}

/* A derived schema's name, and the start of the names of the records that had none. It has no namespace,
 * since Avro cannot refer from inside one to a type outside all. */
#define FM_DERIVED_NAME "FlatmillRecord"

static inline bool fm_avro_is_made_up(const fm_type *record) {
    return fm_str_starts_with(record->name, FM_STR(FM_DERIVED_NAME));
}

/* Whether a derived type has the other's name, with the number that it got because that was taken. */
static inline bool fm_avro_stands_in(const fm_type *derived, const fm_type *other) {
    fm_str name = derived->name, wanted = other->name;
    int64_t number;
    return name.length > wanted.length + 1 && fm_str_starts_with(name, wanted) &&
           name.data[wanted.length] == '_' &&
           fm_str_to_int64((fm_str){name.data + wanted.length + 1, name.length - wanted.length - 1}, &number);
}

/* Reads one schema's JSON into types, which borrow from it. */
typedef struct {
    fm_arena *arena;
    fm_table named;                     /* By full name. */
    FM_VECTOR(fm_avro_node *) finished; /* Records, each after those inside it. */
    fm_error *error;
} fm_avro_parser;

const fm_type *fm_avro_parse(fm_avro_parser *parser, const fm_value *json);
/* Sets the default_bytes of all finished records. The work is in proportion to `text_length`. */
void fm_avro_encode_defaults(const fm_avro_parser *parser, size_t text_length);
