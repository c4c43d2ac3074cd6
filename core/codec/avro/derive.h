/* Derives an output schema from records, so that FM_AVRO_EXACT can write them. A draft only grows, and
 * what it gives reads all that was written with what it gave before. A draft belongs to one thread. */
#pragma once

#include "core/codec/avro/schema.h"
#include "core/record/limits.h"

typedef struct fm_avro_draft fm_avro_draft;

/* Starts from a copy of any schema, with its defaults and other attributes, or from nothing if `base` is
 * NULL. Borrows the limits. */
fm_avro_draft *fm_avro_draft_new(const fm_avro_schema *base, const fm_limits *limits);
void fm_avro_draft_destroy(fm_avro_draft *draft);

/* Makes room for a record, at a cost that goes by the record's size and not the schema's. After a failure
 * (schema_mismatch with the path, or limit_exceeded) the draft is as it was. Borrows nothing. */
bool fm_avro_draft_add(fm_avro_draft *draft, const fm_value *record, fm_error *error);
/* Adds the fields and types of a schema that grew apart from this one. Where they clash, the draft wins. */
void fm_avro_draft_join(fm_avro_draft *draft, const fm_avro_schema *rival);

/* The schema as it stands, checked with avro-c; with no record yet, a record without fields. The caller
 * destroys it. NULL with schema_mismatch if the check fails. */
fm_avro_schema *fm_avro_draft_compile(const fm_avro_draft *draft, fm_error *error);

/* A registered schema notes the last version that it took in. If others lie between the two, it lost a
 * race and may lack their fields. */
#define FM_AVRO_EXTENDS "flatmill.extends"
void fm_avro_draft_set_extends(fm_avro_draft *draft, int64_t version);
/* False if the schema has no such note. */
bool fm_avro_schema_extends(const fm_avro_schema *schema, int64_t *version);
