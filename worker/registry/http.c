#include "worker/registry/http.h"

#include "worker/http/client.h"
#include "worker/registry/bearer.h"
#include "worker/system/clock.h"

#define MEDIA_TYPE "application/vnd.schemaregistry.v1+json"

enum {
    MAX_REPLY_BYTES = 64 << 20,
    /* The first is short, since a transaction may be open. A slow registry then gets longer. */
    FIRST_TIMEOUT_MS = 5000,
    SHORTEST_TIMEOUT_MS = 10,
    FIRST_PAUSE_MS = 100,
    MAX_TIMEOUT_DOUBLINGS = 2,
    MAX_PAUSE_DOUBLINGS = 5,
};

enum { SCHEMA_TOO_LARGE = 42209, KAFKA_MESSAGE_BYTES = 1000000 };

struct fm_registry_http {
    const fm_registry_settings *settings;
    fm_http_client *client;
    struct curl_slist *headers;
    fm_bearer bearer;
    fm_arena arena;
    fm_str url; /* Without a login or a last slash, so it may be shown. */
    bool has_worked;
    int failures, timeouts;
    int64_t retry_at_ms, wait_until_ms;
    fm_error unavailable;
};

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
        curl_easy_setopt(http->client->curl, CURLOPT_USERNAME,
                         url_part(http, url, CURLUPART_USER, CURLU_URLDECODE));
        curl_easy_setopt(http->client->curl, CURLOPT_PASSWORD,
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

static void set_login(fm_registry_http *http, const fm_registry_settings *settings) {
    if (settings->username.data) {
        curl_easy_setopt(http->client->curl, CURLOPT_USERNAME, settings->username.data);
        curl_easy_setopt(http->client->curl, CURLOPT_PASSWORD, settings->password.data);
    }
    if (settings->token.data)
        add_header(http, "Authorization",
                   fm_arena_printf(&http->arena, "Bearer %s", settings->token.data).data);
    for (size_t i = 0; i < settings->headers.count; i++)
        add_header(http, settings->headers.items[i].name, settings->headers.items[i].value);
    fm_http_client_trust(http->client, "", settings->ca_file.content);
    fm_http_client_identify(http->client, settings->cert_file.content, settings->key_file.content);
}

fm_registry_http *fm_registry_http_new(const fm_registry_settings *settings, fm_error *error) {
    fm_registry_http *http = FM_NEW(fm_registry_http);
    http->settings = settings;
    http->client = fm_http_client_new(MAX_REPLY_BYTES);
    if (!set_url(http, settings->url.data, error)) {
        fm_registry_http_destroy(http);
        return NULL;
    }
    add_header(http, "Content-Type", MEDIA_TYPE);
    add_header(http, "Accept", MEDIA_TYPE ", application/json");
    set_login(http, settings);
    curl_easy_setopt(http->client->curl, CURLOPT_HTTPHEADER, http->headers);
    return http;
}

void fm_registry_http_destroy(fm_registry_http *http) {
    if (!http) return;
    fm_http_client_destroy(http->client);
    curl_slist_free_all(http->headers);
    fm_bearer_free(&http->bearer);
    fm_arena_free(&http->arena);
    free(http);
}

const fm_registry_settings *fm_registry_http_settings(const fm_registry_http *http) {
    return http->settings;
}

void fm_registry_limit_wait(fm_registry_http *http, int64_t until_ms) {
    http->wait_until_ms = until_ms;
}

int64_t fm_registry_allowed_wait(const fm_registry_http *http, int64_t wanted_ms) {
    if (!http->wait_until_ms) return wanted_ms;
    int64_t left_ms = FM_MAX(http->wait_until_ms - fm_uptime_ms(), 0);
    return FM_MIN(wanted_ms, left_ms);
}

/* libcurl rounds, and so may give up a little early. */
static bool has_time(const fm_registry_http *http, fm_error *error) {
    return fm_registry_allowed_wait(http, SHORTEST_TIMEOUT_MS) == SHORTEST_TIMEOUT_MS ||
           fm_fail(error, FM_E_UNAVAILABLE,
                   "the schema registry at %.*s has not answered, and a commit is due",
                   FM_STR_ARG(http->url));
}

/* Never 0, which libcurl takes for no timeout. */
static long timeout_within_limit(const fm_registry_http *http, int64_t wanted_ms) {
    return FM_MAX(fm_registry_allowed_wait(http, wanted_ms), 1);
}

static bool start_pause(fm_registry_http *http, const char *cause, const char *detail, fm_error *error) {
    http->retry_at_ms = fm_uptime_ms() + (FIRST_PAUSE_MS << http->failures);
    if (http->failures < MAX_PAUSE_DOUBLINGS) http->failures++;
    fm_error_set(&http->unavailable, FM_E_UNAVAILABLE, "the schema registry at %.*s is unavailable: %s%s%s",
                 FM_STR_ARG(http->url), cause, *detail ? " " : "", detail);
    *error = http->unavailable;
    return false;
}

static bool set_bearer(fm_registry_http *http, fm_error *error) {
    if (!http->settings->oauth.url.data) return true;
    if (!fm_bearer_renew(&http->bearer, &http->settings->oauth,
                         timeout_within_limit(http, FM_TOKEN_TIMEOUT_MS), error))
        return error->code == FM_E_UNAVAILABLE && has_time(http, error) &&
               start_pause(http, error->message, "", error);
    curl_easy_setopt(http->client->curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(http->client->curl, CURLOPT_XOAUTH2_BEARER, http->bearer.token.text.data);
    return true;
}

static bool fail_transfer(fm_registry_http *http, fm_http_outcome outcome, const char *detail,
                          fm_error *error) {
    const char *cause = http->client->cause;
    if (outcome == FM_HTTP_WRONG_TLS && !http->has_worked)
        return fm_fail(
            error, FM_E_FATAL,
            "TLS with the schema registry at %.*s failed: %s; check schema_registry's url, ca_file, "
            "cert_file and key_file",
            FM_STR_ARG(http->url), cause);
    if (outcome == FM_HTTP_WRONG_SERVER && !http->has_worked)
        return fm_fail(error, FM_E_FATAL,
                       "%.*s does not answer as a schema registry: %s; check schema_registry.url",
                       FM_STR_ARG(http->url), cause);
    if (!has_time(http, error)) return false;
    if (outcome == FM_HTTP_TIMED_OUT && http->timeouts < MAX_TIMEOUT_DOUBLINGS) http->timeouts++;
    return start_pause(http, cause, detail, error);
}

/* A registry keeps each schema in one Kafka message, and older ones answer 500 when it does not fit. */
static bool is_too_large(const fm_registry_reply *reply, size_t sent_bytes) {
    return reply->status == 413 || reply->error_code == SCHEMA_TOO_LARGE ||
           (reply->status == 500 && sent_bytes &&
            (sent_bytes >= KAFKA_MESSAGE_BYTES || strstr(reply->reason, "RecordTooLarge")));
}

static bool exchange(fm_registry_http *http, const char *url, const char *content, fm_registry_reply *reply,
                     fm_error *error) {
    if (!has_time(http, error) || !set_bearer(http, error)) return false;
    fm_http_outcome outcome = fm_http_request(http->client, url, content,
                                              timeout_within_limit(http, FIRST_TIMEOUT_MS << http->timeouts));
    json_t *body = http->client->body;
    const char *reason = json_string_value(json_object_get(body, "message"));
    *reply = (fm_registry_reply){.status = http->client->status,
                                 .error_code = json_integer_value(json_object_get(body, "error_code")),
                                 .reason = reason ? reason : "",
                                 .body = body};
    reply->is_too_large = is_too_large(reply, content ? strlen(content) : 0);
    return outcome == FM_HTTP_ANSWERED || reply->is_too_large ||
           fail_transfer(http, outcome, reply->reason, error);
}

static bool transfer(fm_registry_http *http, const char *path, const json_t *body, fm_registry_reply *reply,
                     fm_error *error) {
    fm_buffer url = {0};
    fm_buffer_printf(&url, "%.*s%s", FM_STR_ARG(http->url), path);
    char *content = body ? json_dumps(body, JSON_COMPACT) : NULL;
    bool is_answered = exchange(http, url.data, content, reply, error);
    /* A token can end before its stated time. */
    if (is_answered && reply->status == 401 && http->settings->oauth.url.data) {
        fm_bearer_forget(&http->bearer);
        is_answered = exchange(http, url.data, content, reply, error);
    }
    free(content);
    fm_buffer_free(&url);
    return is_answered;
}

bool fm_registry_request(fm_registry_http *http, const char *path, const json_t *body,
                         fm_registry_reply *reply, fm_error *error) {
    *reply = (fm_registry_reply){.reason = ""};
    if (http->failures && fm_uptime_ms() < http->retry_at_ms) {
        *error = http->unavailable;
        return false;
    }
    if (!transfer(http, path, body, reply, error)) return false;
    http->failures = 0;
    http->has_worked = true;
    /* The reply's own text is left out: it may quote the login. */
    if (reply->status == 401 || reply->status == 403)
        return fm_fail(
            error, FM_E_FATAL,
            "the schema registry at %.*s refused the login (HTTP %ld for %s); check schema_registry's "
            "username, password, token or oauth, and their rights",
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
    return fm_arena_printf(arena, "/subjects/%s%s", fm_url_escape(arena, subject), rest).data;
}
