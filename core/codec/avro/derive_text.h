/* A draft's shapes from and to schema JSON. */
#pragma once

#include "core/codec/avro/derive_shape.h"
#include "core/codec/avro/schema.h"

/* Fills an empty slot with a copy of the schema. False if a type or a field has a name that Avro forbids,
 * which it keeps. */
bool fm_slot_load(fm_shapes *shapes, fm_slot *slot, const fm_avro_schema *schema);
/* `extends` is negative for none. With legal names avro-c checks the schema too. NULL with schema_mismatch if
 * it is not valid. */
fm_avro_schema *fm_slot_compile(const fm_slot *slot, int64_t extends, bool has_legal_names, fm_error *error);

/* False if the schema has no FM_AVRO_EXTENDS. */
bool fm_avro_schema_extends(const fm_avro_schema *schema, int64_t *version);
