/* Scalars that keep their Avro encoding until something needs their text.
 *
 * Such a value is an FM_BINARY_NUMBER or an FM_BINARY_STRING, after the kind that its text will have. It has
 * a type, and holds the very bytes that the encoder would write for its text as that type. Decoders make them
 * only where fm_pipeline_keeps_binary allows it. */
#pragma once

#include "core/record/type.h"

/* So many bytes may be read at a binary value's start, however short it is. */
enum { FM_AVRO_BINARY_ROOM = 32 };

/* The value with the text of every binary value in it. Gives `value` itself if it has none. */
const fm_value *fm_avro_spelled(fm_arena *arena, const fm_value *value);
/* The same for an array of values. */
const fm_value *fm_avro_all_spelled(fm_arena *arena, const fm_value *values, size_t count);
