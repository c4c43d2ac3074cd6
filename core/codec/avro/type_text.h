/* Types as Avro spells them. */
#pragma once

#include "core/base/buffer.h"
#include "core/codec/avro/names.h"

/* For messages, such as "decimal(6,2)", "record shop.Order" and "null or long". */
const char *fm_avro_type_phrase(fm_arena *arena, const fm_type *type);

/* Appends any type as schema JSON, with all that an fm_type knows: no defaults, aliases or docs. */
void fm_avro_type_write(const fm_type *type, fm_buffer *out);
/* Appends the Parsing Canonical Form. */
void fm_avro_type_write_canonical(const fm_type *type, fm_buffer *out);
