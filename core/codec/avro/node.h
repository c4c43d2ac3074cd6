/* What a compiled schema knows about its types beyond fm_type. */
#pragma once

#include "core/base/table.h"
#include "core/codec/avro/names.h"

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
    uintptr_t serial;             /* Of a record. Unlike its address, no later record has it. */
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
