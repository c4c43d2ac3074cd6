/* A compiled schema spells out every type. A subject's next version should still refer to those that it
 * shares with other subjects: Apicurio cannot compare it with the earlier ones otherwise. */
#pragma once

#include <jansson.h>

#include "core/codec/avro/schema.h"

/* The schema's text as a JSON string, with only the names of the types that `references` define. NULL if that
 * would be another schema, because one of them has grown. */
json_t *fm_references_fold(const fm_avro_schema *schema, const fm_str *references, size_t count);
