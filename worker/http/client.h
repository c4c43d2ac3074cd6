/* libcurl, set up for the registry and for token endpoints. One thread at a time may use a client. */
#pragma once

#include "core/base/arena.h"
#include "core/base/buffer.h"

#include <curl/curl.h>
#include <jansson.h>

typedef struct {
    CURL *curl; /* For logins and headers. */
    /* Of the last request. The body is NULL unless it was JSON. */
    long status;
    json_t *body;
    char cause[CURL_ERROR_SIZE];

    fm_buffer received;
    size_t max_reply_bytes;
} fm_http_client;

typedef enum {
    FM_HTTP_ANSWERED,
    FM_HTTP_UNAVAILABLE, /* No connection, or 408, 429 or 5xx. */
    FM_HTTP_TIMED_OUT,
    FM_HTTP_WRONG_TLS,
    FM_HTTP_WRONG_SERVER /* It speaks no HTTP, or its reply is too long. */
} fm_http_outcome;

fm_http_client *fm_http_client_new(size_t max_reply_bytes);
void fm_http_client_destroy(fm_http_client *client);

/* Trusts these authorities instead of the system's. The PEM text is borrowed. Either may be empty. */
void fm_http_client_trust(fm_http_client *client, const char *file, fm_str pem);
/* The client's certificate and key, as PEM text that is borrowed. Either may be empty. */
void fm_http_client_identify(fm_http_client *client, fm_str certificate, fm_str key);

/* A GET, or a POST of `content`. Unless it was answered, `cause` says why. */
fm_http_outcome fm_http_request(fm_http_client *client, const char *url, const char *content,
                                long timeout_ms);

/* For a part of a URL or a form. */
const char *fm_url_escape(fm_arena *arena, fm_str text);
