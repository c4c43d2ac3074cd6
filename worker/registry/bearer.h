/* The registry's bearer token from an OAuth token endpoint, renewed when half of its life has passed. */
#pragma once

#include "core/pipeline/pipeline.h"
#include "worker/http/token_endpoint.h"

/* Start from {0}. */
typedef struct {
    fm_token token;
    int64_t renew_at_ms, expires_at_ms;
} fm_bearer;

/* Sees that the token is valid. It outlasts a failure to renew it. Fails as fm_token_fetch does. */
bool fm_bearer_renew(fm_bearer *bearer, const fm_registry_oauth *settings, long timeout_ms, fm_error *error);
/* For a token that the registry refused. */
void fm_bearer_forget(fm_bearer *bearer);
void fm_bearer_free(fm_bearer *bearer);
