#include "worker/registry/http.h"

#include <curl/curl.h>

#include "worker/clock.h"

#define MEDIA_TYPE "application/vnd.schemaregistry.v1+json"

enum {
    MOST_REPLY_BYTES = 64 << 20,
    /* The first is short, since a transaction may be open. A slow registry then gets longer. */
    FIRST_TIMEOUT_MS = 5000,
    FIRST_PAUSE_MS = 100,
    MOST_TIMEOUT_DOUBLINGS = 2,
    MOST_PAUSE_DOUBLINGS = 5,
};

struct fm_registry_http {
    CURL *curl;
    struct curl_slist *headers;
    fm_arena arena;
    fm_str url; /* Without a login or a last slash, so it may be shown. */
    fm_buffer received;
    json_t *body;
    char cause[CURL_ERROR_SIZE];
    int failures, timeouts;
    int64_t retry_at_ms;
    fm_error outage;
};

static size_t receive(char *bytes, size_t size, size_t count, void *context) {
    fm_buffer *received = context;
    if (received->length + size * count > MOST_REPLY_BYTES) return 0;
    fm_buffer_add(received, (fm_str){bytes, size * count});
    return size * count;
}

static void release_text(void *text) {
    curl_free(text);
}

/* NULL if the URL has no such part. */
static const char *url_part(fm_registry_http *http, CURLU *url, CURLUPart part, unsigned flags) {
    char *text = NULL;
    curl_url_get(url, part, &text, flags);
    fm_arena_defer(&http->arena, release_text, text);
    return text;
}

static bool set_url(fm_registry_http *http, const char *text, fm_error *error) {
    CURLU *url = curl_url();
    bool valid =
        curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK && !url_part(http, url, CURLUPART_QUERY, 0);
    if (valid) {
        curl_easy_setopt(http->curl, CURLOPT_USERNAME, url_part(http, url, CURLUPART_USER, CURLU_URLDECODE));
        curl_easy_setopt(http->curl, CURLOPT_PASSWORD,
                         url_part(http, url, CURLUPART_PASSWORD, CURLU_URLDECODE));
        curl_url_set(url, CURLUPART_USER, NULL, 0);
        curl_url_set(url, CURLUPART_PASSWORD, NULL, 0);
        curl_url_set(url, CURLUPART_FRAGMENT, NULL, 0);
        http->url = fm_str_of(url_part(http, url, CURLUPART_URL, 0));
        while (http->url.length && http->url.data[http->url.length - 1] == '/')
            http->url.length--;
    }
    curl_url_cleanup(url);
    return valid ||
           fm_fail(error, FM_E_FATAL, "schema_registry.url must be one URL, such as http://HOST:8081");
}

static void add_header(fm_registry_http *http, const char *name, const char *value) {
    http->headers =
        curl_slist_append(http->headers, fm_arena_printf(&http->arena, "%s: %s", name, value).data);
}

static void set_pem(fm_registry_http *http, CURLoption option, const fm_file *file) {
    struct curl_blob blob = {(void *)file->content.data, file->content.length, CURL_BLOB_NOCOPY};
    if (file->path) curl_easy_setopt(http->curl, option, &blob);
}

static void set_login(fm_registry_http *http, const fm_registry_settings *settings) {
    if (settings->username.data) {
        curl_easy_setopt(http->curl, CURLOPT_USERNAME, settings->username.data);
        curl_easy_setopt(http->curl, CURLOPT_PASSWORD, settings->password.data);
    }
    if (settings->token.data)
        add_header(http, "Authorization",
                   fm_arena_printf(&http->arena, "Bearer %s", settings->token.data).data);
    for (size_t i = 0; i < settings->headers.count; i++)
        add_header(http, settings->headers.items[i].name, settings->headers.items[i].value);
    if (settings->ca_file.path) curl_easy_setopt(http->curl, CURLOPT_CAPATH, NULL);
    set_pem(http, CURLOPT_CAINFO_BLOB, &settings->ca_file);
    set_pem(http, CURLOPT_SSLCERT_BLOB, &settings->cert_file);
    set_pem(http, CURLOPT_SSLKEY_BLOB, &settings->key_file);
}

fm_registry_http *fm_registry_http_new(const fm_registry_settings *settings, fm_error *error) {
    fm_registry_http *http = FM_NEW(fm_registry_http);
    if (!(http->curl = curl_easy_init())) abort();
    if (!set_url(http, settings->url.data, error)) {
        fm_registry_http_destroy(http);
        return NULL;
    }
    add_header(http, "Content-Type", MEDIA_TYPE);
    add_header(http, "Accept", MEDIA_TYPE ", application/json");
    set_login(http, settings);
    curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER, http->headers);
    curl_easy_setopt(http->curl, CURLOPT_USERAGENT, "flatmill/" FLATMILL_VERSION);
    curl_easy_setopt(http->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(http->curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(http->curl, CURLOPT_ERRORBUFFER, http->cause);
    curl_easy_setopt(http->curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(http->curl, CURLOPT_WRITEDATA, &http->received);
    return http;
}

void fm_registry_http_destroy(fm_registry_http *http) {
    if (!http) return;
    curl_easy_cleanup(http->curl);
    curl_slist_free_all(http->headers);
    json_decref(http->body);
    fm_buffer_free(&http->received);
    fm_arena_free(&http->arena);
    free(http);
}

static CURLcode transfer(fm_registry_http *http, const char *path, const json_t *body) {
    fm_buffer url = {0};
    fm_buffer_printf(&url, "%.*s%s", FM_STR_ARG(http->url), path);
    char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    curl_easy_setopt(http->curl, CURLOPT_URL, url.data);
    curl_easy_setopt(http->curl, CURLOPT_POSTFIELDS, text);
    curl_easy_setopt(http->curl, CURLOPT_HTTPGET, (long)!body);
    curl_easy_setopt(http->curl, CURLOPT_TIMEOUT_MS, (long)FIRST_TIMEOUT_MS << http->timeouts);
    fm_buffer_reset(&http->received);
    CURLcode result = curl_easy_perform(http->curl);
    free(text);
    fm_buffer_free(&url);
    return result;
}

static bool start_pause(fm_registry_http *http, const char *cause, fm_error *error) {
    http->retry_at_ms = fm_uptime_ms() + (FIRST_PAUSE_MS << http->failures);
    if (http->failures < MOST_PAUSE_DOUBLINGS) http->failures++;
    fm_error_set(&http->outage, FM_E_UNAVAILABLE, "the schema registry at %.*s is unavailable: %s",
                 FM_STR_ARG(http->url), cause);
    *error = http->outage;
    return false;
}

/* libcurl has no code of its own for a server that refuses our certificate, or that speaks no TLS. */
static bool is_wrong_tls(CURLcode result, const char *cause) {
    static const char *const signs[] = {"alert certificate", "alert bad certificate", "alert unknown ca",
                                        "alert handshake failure", "wrong version number"};
    for (size_t i = 0; i < FM_COUNT(signs); i++)
        if (strstr(cause, signs[i])) return true;
    return result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CERTPROBLEM ||
           result == CURLE_SSL_CACERT_BADFILE || result == CURLE_BAD_FUNCTION_ARGUMENT;
}

static bool fail_transfer(fm_registry_http *http, CURLcode result, fm_error *error) {
    const char *cause = *http->cause ? http->cause : curl_easy_strerror(result);
    if (is_wrong_tls(result, cause))
        return fm_fail(
            error, FM_E_FATAL,
            "TLS with the schema registry at %.*s failed: %s; check schema_registry's url, ca_file, "
            "cert_file and key_file",
            FM_STR_ARG(http->url), cause);
    if (result == CURLE_WRITE_ERROR || result == CURLE_UNSUPPORTED_PROTOCOL || result == CURLE_URL_MALFORMAT)
        return fm_fail(error, FM_E_FATAL,
                       "%.*s does not answer as a schema registry: %s; check schema_registry.url",
                       FM_STR_ARG(http->url), cause);
    if (result == CURLE_OPERATION_TIMEDOUT && http->timeouts < MOST_TIMEOUT_DOUBLINGS) http->timeouts++;
    return start_pause(http, cause, error);
}

static void read_reply(fm_registry_http *http, fm_registry_reply *reply) {
    fm_str text = fm_buffer_text(&http->received);
    json_decref(http->body);
    http->body = json_loadb(text.data, text.length, 0, NULL);
    const char *reason = json_string_value(json_object_get(http->body, "message"));
    *reply = (fm_registry_reply){.error_code = json_integer_value(json_object_get(http->body, "error_code")),
                                 .reason = reason ? reason : "",
                                 .body = http->body};
    curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &reply->status);
}

bool fm_registry_request(fm_registry_http *http, const char *path, const json_t *body,
                         fm_registry_reply *reply, fm_error *error) {
    if (http->failures && fm_uptime_ms() < http->retry_at_ms) {
        *error = http->outage;
        return false;
    }
    CURLcode result = transfer(http, path, body);
    if (result != CURLE_OK) return fail_transfer(http, result, error);
    read_reply(http, reply);
    if (reply->status == 408 || reply->status == 429 || reply->status >= 500) {
        snprintf(http->cause, sizeof http->cause, "HTTP %ld %s", reply->status, reply->reason);
        return start_pause(http, http->cause, error);
    }
    http->failures = 0;
    /* The reply's own text is left out: it may quote the login. */
    if (reply->status == 401 || reply->status == 403)
        return fm_fail(
            error, FM_E_FATAL,
            "the schema registry at %.*s refused the login (HTTP %ld for %s); check schema_registry's "
            "username, password or token, and their rights",
            FM_STR_ARG(http->url), reply->status, path);
    return reply->status >= 400 || (reply->status == 200 && reply->body) ||
           fm_registry_unexpected(http, path, reply, error);
}

bool fm_registry_unexpected(const fm_registry_http *http, const char *path, const fm_registry_reply *reply,
                            fm_error *error) {
    if (reply->error_code >= 1000)
        return fm_fail(error, FM_E_FATAL, "the schema registry at %.*s refused %s with error %ld: %s",
                       FM_STR_ARG(http->url), path, reply->error_code, reply->reason);
    return fm_fail(error, FM_E_FATAL,
                   "%.*s does not answer as a schema registry (HTTP %ld for %s); check schema_registry.url",
                   FM_STR_ARG(http->url), reply->status, path);
}

const char *fm_subject_path(fm_arena *arena, fm_str subject, const char *rest) {
    char *escaped = curl_easy_escape(NULL, subject.length ? subject.data : "", (int)subject.length);
    const char *path = fm_arena_printf(arena, "/subjects/%s%s", escaped, rest).data;
    curl_free(escaped);
    return path;
}
