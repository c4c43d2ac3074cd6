/* Types as Avro spells them. */
#pragma once

#include "core/record/buffer.h"
#include "core/record/type.h"

/* Such as "long" and "timestamp-millis". FM_LOGICAL_NONE gives NULL. */
const char *fm_avro_base_name(fm_base_type base);
const char *fm_avro_logical_name(fm_logical_type logical);

/* For messages, such as "decimal(6,2)", "record shop.Order" and "null or long". */
const char *fm_avro_type_phrase(fm_arena *arena, const fm_type *type);
/* The name with each run of illegal characters as `_`, and `_` before a leading digit. */
fm_str fm_avro_legal_name(fm_arena *arena, fm_str name);

/* Appends any type as schema JSON, with its logical types; types know no defaults, aliases or docs. */
void fm_avro_type_write(const fm_type *type, fm_buffer *out);
/* Appends the Parsing Canonical Form. */
void fm_avro_type_write_canonical(const fm_type *type, fm_buffer *out);

/* Whether Avro's specification allows it for a type: `Order` or `com.example.Order`, but not `long`. */
bool fm_avro_is_legal_full_name(fm_str name);
