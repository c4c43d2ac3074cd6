#include "worker/http/token_endpoint.h"

#include "worker/http/client.h"

enum { MAX_REPLY_BYTES = 1 << 20, UNSTATED_LIFETIME_S = 60, LONGEST_LIFETIME_S = 86400 };

static fm_http_outcome post(fm_http_client *client, const fm_token_request *request, long timeout_ms) {
    fm_arena arena = {0};
    fm_str form =
        fm_arena_printf(&arena, "grant_type=client_credentials%s%s", *request->scope ? "&scope=" : "",
                        fm_url_escape(&arena, fm_str_of(request->scope)));
    curl_easy_setopt(client->curl, CURLOPT_USERNAME, request->client_id);
    curl_easy_setopt(client->curl, CURLOPT_PASSWORD, request->client_secret);
    fm_http_client_trust(client, request->ca_file, request->ca_pem);
    fm_http_outcome outcome = fm_http_request(client, request->url, form.data, timeout_ms);
    fm_arena_free(&arena);
    return outcome;
}

/* Some servers write the number as text. */
static int64_t lifetime_ms(const json_t *expires_in) {
    double seconds = json_is_string(expires_in) ? strtod(json_string_value(expires_in), NULL)
                                                : json_number_value(expires_in);
    return (int64_t)(1000 * (seconds >= 1 ? FM_MIN(seconds, LONGEST_LIFETIME_S) : UNSTATED_LIFETIME_S));
}

/* OAuth's refusals have a code. Any other answer may be a proxy's, while the endpoint is away. */
static bool is_refusal(long status, const char *code) {
    return code && (status == 400 || status == 401) && strcmp(code, "temporarily_unavailable") != 0 &&
           strcmp(code, "server_error") != 0;
}

static bool read_reply(const fm_http_client *client, const fm_token_request *request, fm_token *token,
                       fm_error *error) {
    const char *text = json_string_value(json_object_get(client->body, "access_token"));
    /* Its description is left out: it may quote the login. */
    const char *code = json_string_value(json_object_get(client->body, "error"));
    if (client->status == 200 && text && *text && !strpbrk(text, "\r\n")) {
        token->text.length = 0;
        fm_buffer_printf(&token->text, "%s", text);
        token->lifetime_ms = lifetime_ms(json_object_get(client->body, "expires_in"));
        return true;
    }
    if (token->text.length && !is_refusal(client->status, code))
        return fm_fail(error, FM_E_UNAVAILABLE, FM_TOKEN_OUTAGE ": HTTP %ld without a token", client->status);
    return fm_fail(error, FM_E_FATAL, FM_TOKEN_DENIED " (HTTP %ld%s%.40s); %s", client->status,
                   code ? ", " : "", code ? code : "", request->login_advice);
}

bool fm_token_fetch(const fm_token_request *request, long timeout_ms, fm_token *token, fm_error *error) {
    fm_http_client *client = fm_http_client_new(MAX_REPLY_BYTES);
    fm_http_outcome outcome = post(client, request, timeout_ms);
    bool has_token = false;
    if (outcome == FM_HTTP_ANSWERED)
        has_token = read_reply(client, request, token, error);
    else if (token->text.length || outcome == FM_HTTP_UNAVAILABLE || outcome == FM_HTTP_TIMED_OUT)
        fm_error_set(error, FM_E_UNAVAILABLE, FM_TOKEN_OUTAGE ": %s", client->cause);
    else
        fm_error_set(error, FM_E_FATAL, "cannot use the token endpoint: %s; check its URL and %s",
                     client->cause, request->ca_option);
    fm_http_client_destroy(client);
    return has_token;
}
