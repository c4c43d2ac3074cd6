#include "worker/kafka/token_endpoint.h"

#include "worker/kafka/oauth.h"

#include <curl/curl.h>
#include <jansson.h>

enum { TIMEOUT_MS = 8000, MOST_REPLY_BYTES = 1 << 20, UNSTATED_LIFETIME_S = 60, LONGEST_LIFETIME_S = 86400 };

static size_t receive(char *bytes, size_t size, size_t count, void *reply) {
    fm_buffer_add(reply, (fm_str){bytes, size * count});
    return ((fm_buffer *)reply)->length > MOST_REPLY_BYTES ? 0 : size * count;
}

static bool post(const fm_token_request *request, long *status, fm_buffer *reply, fm_error *error) {
    char cause[CURL_ERROR_SIZE] = "";
    CURL *curl = curl_easy_init();
    char *scope = curl_easy_escape(curl, request->scope, 0);
    if (!curl || !scope) abort();
    fm_buffer form = {0};
    fm_buffer_printf(&form, "grant_type=client_credentials%s%s", *scope ? "&scope=" : "", scope);
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, form.data);
    curl_easy_setopt(curl, CURLOPT_USERNAME, request->client_id);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, request->client_secret);
    if (*request->ca_file) curl_easy_setopt(curl, CURLOPT_CAINFO, request->ca_file);
    if (*request->ca_file) curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "flatmill/" FLATMILL_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
    CURLcode result = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
    curl_easy_cleanup(curl);
    curl_free(scope);
    fm_buffer_free(&form);

    const char *reason = *cause ? cause : curl_easy_strerror(result);
    switch (result) {
    case CURLE_OK: return true;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_URL_MALFORMAT:
    case CURLE_WRITE_ERROR:
        return fm_fail(error, FM_E_FATAL,
                       "cannot use the token endpoint: %s; check its URL and https.ca.location", reason);
    default: return fm_fail(error, FM_E_UNAVAILABLE, FM_OAUTH_OUTAGE ": %s", reason);
    }
}

/* Some servers write the number as text. */
static int64_t lifetime_ms(const json_t *expires_in) {
    double seconds = json_is_string(expires_in) ? strtod(json_string_value(expires_in), NULL)
                                                : json_number_value(expires_in);
    return (int64_t)(1000 * (seconds >= 1 ? FM_MIN(seconds, LONGEST_LIFETIME_S) : UNSTATED_LIFETIME_S));
}

static bool read_reply(long status, const json_t *body, fm_token *token, fm_error *error) {
    const char *text = json_string_value(json_object_get(body, "access_token"));
    /* Its description is left out: it may quote the login. */
    const char *code = json_string_value(json_object_get(body, "error"));
    if (status == 408 || status == 429 || status >= 500)
        return fm_fail(error, FM_E_UNAVAILABLE, FM_OAUTH_OUTAGE ": HTTP %ld", status);
    if (status != 200 || !text || !*text)
        return fm_fail(
            error, FM_E_FATAL,
            "the token endpoint gave no token (HTTP %ld%s%.40s); check sasl.oauthbearer.client.id, "
            ".client.secret, .scope and .token.endpoint.url",
            status, code ? ", " : "", code ? code : "");
    token->text.length = 0;
    fm_buffer_printf(&token->text, "%s", text);
    token->lifetime_ms = lifetime_ms(json_object_get(body, "expires_in"));
    return true;
}

bool fm_token_fetch(const fm_token_request *request, fm_token *token, fm_error *error) {
    long status = 0;
    fm_buffer reply = {0};
    bool is_answered = post(request, &status, &reply, error);
    json_t *body = json_loadb(fm_buffer_text(&reply).data, reply.length, 0, NULL);
    bool has_token = is_answered && read_reply(status, body, token, error);
    json_decref(body);
    fm_buffer_free(&reply);
    return has_token;
}
