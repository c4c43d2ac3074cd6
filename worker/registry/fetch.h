/* Schemas from a registry, compiled with all that they refer to. Nothing here is cached. */
#pragma once

#include "core/codec/avro/schema.h"
#include "worker/registry/http.h"

typedef struct {
    fm_avro_schema *schema; /* The caller's. NULL if the registry has no such schema. */
    int32_t id;
    int64_t version;
} fm_registered;

enum { FM_LATEST_VERSION = -1 };

/* Besides what a request fails with, both give unknown_schema for a schema that cannot be used. */
bool fm_registry_fetch(fm_registry_http *http, const char *path, fm_registered *found, fm_error *error);
bool fm_registry_fetch_version(fm_registry_http *http, fm_str subject, int64_t version, fm_registered *found,
                               fm_error *error);
