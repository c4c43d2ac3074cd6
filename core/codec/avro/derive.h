/* Derives an output schema from records, so that FM_AVRO_EXACT can write them. A draft only grows or
 * widens, and what it gives reads all that was written with what it gave before. A draft belongs to one
 * thread. */
#pragma once

#include "core/codec/avro/schema.h"
#include "core/record/limits.h"

typedef struct fm_avro_draft fm_avro_draft;

typedef enum { FM_FIELD_NAMES_REPLACE, FM_FIELD_NAMES_ESCAPE } fm_field_names;

typedef struct {
    const fm_limits *limits;
    fm_str record_name; /* Of the top record. Absent: the base's, else FlatmillRecord. */
    fm_field_names field_names;
    bool omits_null_fields; /* Leaves out a field that has only been null: Connect refuses the type "null". */
} fm_avro_draft_settings;

/* Starts from a copy of any schema, with its defaults and other attributes, or from nothing if `base` is
 * NULL. Borrows what the settings point to. */
fm_avro_draft *fm_avro_draft_new(const fm_avro_schema *base, fm_avro_draft_settings settings);
void fm_avro_draft_destroy(fm_avro_draft *draft);

/* Makes room for a record, at a cost that goes by the record's size and not the schema's. After a failure
 * (schema_mismatch with the path, or limit_exceeded) the draft is as it was. Borrows nothing. */
bool fm_avro_draft_add(fm_avro_draft *draft, const fm_value *record, fm_error *error);
/* Adds the fields and types of a schema that grew apart from this one. Where they clash, the draft wins. */
void fm_avro_draft_join(fm_avro_draft *draft, const fm_avro_schema *rival);

/* The schema as it stands, checked with avro-c; with no record yet, a record without fields. The caller
 * destroys it. NULL with schema_mismatch if the check fails. */
fm_avro_schema *fm_avro_draft_compile(const fm_avro_draft *draft, fm_error *error);

/* False if the top record lacks the `record_name` of the settings, which a draft from it would give it. */
bool fm_avro_schema_is_named(const fm_avro_schema *schema, fm_avro_draft_settings settings);

/* See FM_AVRO_EXTENDS. */
void fm_avro_draft_set_extends(fm_avro_draft *draft, int64_t version);
