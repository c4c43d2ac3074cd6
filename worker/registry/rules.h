/* A schema's `ruleSet`, which Confluent's serializers run and flatmill does not. */
#pragma once

#include "worker/registry/http.h"

typedef enum { FM_SCHEMA_TO_READ, FM_SCHEMA_TO_WRITE, FM_SCHEMA_TO_PASS_ON } fm_schema_use;

/* `reply` is the registry's description of the schema at `path`. Fails with FM_E_FATAL if passing over a rule
 * would give wrong values or write a secret in the clear, unless the pipeline ignores rules. */
bool fm_rules_check(const fm_registry_http *http, const char *path, const json_t *reply, fm_schema_use use,
                    fm_error *error);
