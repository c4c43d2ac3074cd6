/* Asks an OAuth 2 server for an access token, with client credentials (RFC 6749, section 4.4). */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

/* How a failure begins if the endpoint may come back, and if it turned the client down. */
#define FM_TOKEN_OUTAGE "the token endpoint is unavailable"
#define FM_TOKEN_DENIED "the token endpoint gave no token"

/* The scope and the authorities may be empty. */
typedef struct {
    const char *url, *client_id, *client_secret, *scope, *ca_file;
    fm_str ca_pem;
    const char *login_advice, *ca_option; /* For errors. */
} fm_token_request;

typedef struct {
    fm_buffer text; /* Terminated. */
    int64_t lifetime_ms;
} fm_token;

enum { FM_TOKEN_TIMEOUT_MS = 8000 };

/* Fails with FM_E_UNAVAILABLE or FM_E_FATAL, and then leaves `token` alone.
 * Once there has been a token, only the endpoint's own refusal is fatal. */
bool fm_token_fetch(const fm_token_request *request, long timeout_ms, fm_token *token, fm_error *error);
