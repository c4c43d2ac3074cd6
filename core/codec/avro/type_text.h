/* Types as Avro spells them. */
#pragma once

#include "core/base/buffer.h"
#include "core/codec/avro/names.h"

/* Such as "long" and "timestamp-millis". FM_LOGICAL_NONE gives NULL. */
const char *fm_avro_base_name(fm_base_type base);
const char *fm_avro_logical_name(fm_logical_type logical);
const char *fm_avro_origin_name(fm_type_origin origin);

/* For messages, such as "decimal(6,2)", "record shop.Order" and "null or long". */
const char *fm_avro_type_phrase(fm_arena *arena, const fm_type *type);

/* Appends any type as schema JSON, with all that an fm_type knows: no defaults, aliases or docs. */
void fm_avro_type_write(const fm_type *type, fm_buffer *out);
/* Appends the Parsing Canonical Form. */
void fm_avro_type_write_canonical(const fm_type *type, fm_buffer *out);
