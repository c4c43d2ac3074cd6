/* Requests to a Schema Registry, with its logins. One thread at a time may use a connection. */
#pragma once

#include <jansson.h>

#include "core/pipeline/pipeline.h"

typedef struct fm_registry_http fm_registry_http;

/* Borrows the settings, and makes no request. NULL if the URL is malformed. */
fm_registry_http *fm_registry_http_new(const fm_registry_settings *settings, fm_error *error);
void fm_registry_http_destroy(fm_registry_http *http);
const fm_registry_settings *fm_registry_http_settings(const fm_registry_http *http);

/* Later requests end by this uptime, with FM_E_UNAVAILABLE and no back-off. 0 lifts the limit. */
void fm_registry_limit_wait(fm_registry_http *http, int64_t until_ms);
/* As much of a wait as the limit allows, which may be none. */
int64_t fm_registry_allowed_wait(const fm_registry_http *http, int64_t wanted_ms);

typedef struct {
    long status;
    long error_code;    /* The registry's own, or 0. */
    const char *reason; /* Its message, or "". */
    json_t *body;
    bool is_too_large; /* The registry cannot hold the schema that was posted. */
} fm_registry_reply;

/* A GET, or a POST of `body`. The reply lasts until the next request. It is a success or a refusal of what
 * was asked. An outage is FM_E_UNAVAILABLE, and for a growing while so is each request, at once. A refused
 * login or certificate, or an answer that is no registry's, is FM_E_FATAL. */
bool fm_registry_request(fm_registry_http *http, const char *path, const json_t *body,
                         fm_registry_reply *reply, fm_error *error);

/* Fails with FM_E_FATAL, for a reply that makes no sense to the caller. */
bool fm_registry_unexpected(const fm_registry_http *http, const char *path, const fm_registry_reply *reply,
                            fm_error *error);

/* "/subjects/SUBJECT" and `rest`, with the subject escaped. */
const char *fm_subject_path(fm_arena *arena, fm_str subject, const char *rest);
