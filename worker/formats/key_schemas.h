/* Registers the schema of an Avro key that passes through under TOPIC-key, where its readers look for it. The
 * key's bytes never change. For one thread. */
#pragma once

#include "core/engine/engine.h"

typedef struct fm_key_schemas fm_key_schemas;

/* Borrows the pipeline, and makes no request. NULL if it replaces keys, or has no Avro or no registry. */
fm_key_schemas *fm_key_schemas_new(const fm_pipeline *pipeline);
void fm_key_schemas_destroy(fm_key_schemas *keys);
/* As fm_registry_limit_wait. Accepts NULL. */
void fm_key_schemas_limit_wait(fm_key_schemas *keys, int64_t until_ms);

/* Call before a result is sent. Fails only with FM_E_UNAVAILABLE: a refusal is a warning, since the key
 * still names its schema. */
bool fm_key_schemas_register(fm_key_schemas *keys, const fm_result *result, fm_error *error);
