/* What a compiled schema knows about its types beyond fm_type. For the codec's own files. */
#pragma once

#include "core/base/table.h"
#include "core/codec/avro/names.h"
#include "core/codec/avro/schema.h"

#define FM_AVRO_NO_BRANCH SIZE_MAX

typedef struct {
    fm_str key;                   /* Its original name, or else its own. Absent if that is another's. */
    fm_str original_name;         /* May be absent. */
    const fm_value *aliases;      /* A list of strings, or NULL. */
    const fm_value *default_json; /* Or NULL. */
    fm_str default_bytes;         /* Encoded. Absent if there is no default that fits the field's type. */
    bool needs_long;
} fm_avro_field;

/* Every record, enum, fixed and union of a schema is one of these. */
typedef struct fm_avro_node {
    fm_type type;
    size_t height;                /* How deep its definition nests, with the types that it refers to. */
    bool weightless;              /* Its values take no bytes. */
    bool has_illegal_names;       /* Among its fields or symbols. */
    const fm_value *json;         /* A named type's definition. */
    size_t text_number;           /* Of the last text that defined it. */
    struct fm_avro_node *earlier; /* Its definition in another text, or NULL. */
    const fm_value *aliases;      /* A list of strings, or NULL. */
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

/* Avro resolves aliases, like names, without their namespaces. */
static inline bool fm_avro_has_alias(const fm_type *type, fm_str name) {
    const fm_value *aliases = fm_avro_node_of(type)->aliases;
    for (size_t i = 0; aliases && i < aliases->length; i++)
        if (fm_str_equal(fm_avro_short_name(fm_text(&aliases->items[i])), fm_avro_short_name(name)))
            return true;
    return false;
}

/* A derived schema's name, and the start of the names of the records that had none. It has no namespace,
 * since Avro cannot refer from inside one to a type outside all. */
#define FM_DERIVED_NAME "FlatmillRecord"

static inline bool fm_avro_is_made_up(const fm_type *record) {
    return fm_str_starts_with(record->name, FM_STR(FM_DERIVED_NAME));
}

/* Attributes that only stored types have: the members of fm_type that Avro has no word for. */
#define FM_AVRO_ORIGIN "flatmill.origin"
#define FM_AVRO_TWINS "flatmill.twins"

/* Notes on a field of a derived subject that a double could not hold all its numbers, so that no later
 * version promotes it. The first such number makes a version with the note. */
#define FM_AVRO_NEEDS_LONG "flatmill.needs_long"

/* A field's tags travel as an attribute of its type, and go back to a field in a derived schema. */
#define FM_AVRO_TAGS "confluent:tags"
#define FM_AVRO_FIELD_TAGS "flatmill.field_tags"

/* A copy of a map of attributes, which may be NULL, with one set, or removed if `value` is NULL. */
const fm_value *fm_avro_with_attribute(fm_arena *arena, const fm_value *attributes, fm_str name,
                                       const fm_value *value);
/* What travels with a value of all that the type's JSON says, or NULL. */
const fm_value *fm_avro_travelling_attributes(fm_arena *arena, const fm_value *json, fm_logical_type logical);
/* The attribute by which two scalar types of one base mean different things, or absent. */
fm_str fm_avro_clashing_attribute(const fm_type *a, const fm_type *b);
/* Connect cuts an int down to the int8 or int16 that `connect.type` names. */
bool fm_avro_fits_connect_type(const fm_type *type, const fm_value *value);

/* Reads one schema's JSON into types, which borrow from it. */
typedef struct {
    fm_arena *arena;
    fm_table named;                     /* By full name. */
    FM_VECTOR(fm_avro_node *) finished; /* Records, each after those inside it. */
    size_t text_number;                 /* Counts the references, then the schema. */
    bool is_derived;                    /* The text is a version of a derived subject. */
    fm_error *error;
} fm_avro_parser;

const fm_type *fm_avro_parse(fm_avro_parser *parser, const fm_value *json);
/* Appends the JSON that `type` was parsed from, with each referenced type's own at its first use. */
void fm_avro_inline_references(const fm_type *type, const fm_value *json, fm_buffer *out);
/* Sets the default_bytes of all finished records. The work is in proportion to `text_length`. */
void fm_avro_encode_defaults(const fm_avro_parser *parser, size_t text_length);
