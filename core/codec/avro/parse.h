/* From a schema's JSON to its types. A name may be any text, as it may when Java reads a writer's schema. */
#pragma once

#include "core/base/error.h"
#include "core/codec/avro/node.h"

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
