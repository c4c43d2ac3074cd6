/* Encodes fields' defaults, which a schema spells in a JSON form of their own. Registries hold many
 * schemas with a default that does not fit its field; such a default counts as none. */
#pragma once

#include "core/codec/avro/node.h"

/* Sets the default_bytes of the records, each of which comes after those inside it. The work is in proportion
 * to `text_length`. */
void fm_avro_encode_defaults(fm_arena *arena, fm_avro_node *const *records, size_t count, size_t text_length);
