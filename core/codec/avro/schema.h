/* An Avro schema, compiled. It is immutable, so threads may share it, and it owns its types: it must
 * outlive every value that was decoded with it. */
#pragma once

#include "core/base/error.h"
#include "core/record/type.h"

typedef struct fm_avro_schema fm_avro_schema;

/* `references` are the texts of schemas whose named types `text` uses, each after those that it needs
 * itself; one may be given twice. All are copied, and may have comments. NULL with invalid_avro if one is
 * no valid schema. */
fm_avro_schema *fm_avro_schema_compile(fm_str text, const fm_str *references, size_t reference_count,
                                       fm_error *error);
void fm_avro_schema_destroy(fm_avro_schema *schema);
/* Has the schema destroyed when the arena is freed. */
void fm_avro_schema_entrust(fm_avro_schema *schema, fm_arena *owner);

const fm_type *fm_avro_schema_type(const fm_avro_schema *schema);
/* JSON that stands alone: the text as given, less comments, and with referenced types written out. */
fm_str fm_avro_schema_text(const fm_avro_schema *schema);
/* Avro's Parsing Canonical Form, and its CRC-64-AVRO. */
fm_str fm_avro_schema_canonical(const fm_avro_schema *schema);
uint64_t fm_avro_schema_fingerprint(const fm_avro_schema *schema);
