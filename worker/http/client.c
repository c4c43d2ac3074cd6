#include "worker/http/client.h"

#include <pthread.h>

static size_t receive(char *bytes, size_t size, size_t count, void *context) {
    fm_http_client *client = context;
    if (client->received.length + size * count > client->max_reply_bytes) return 0;
    fm_buffer_add(&client->received, (fm_str){bytes, size * count});
    return size * count;
}

static void start_library(void) {
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) abort();
}

fm_http_client *fm_http_client_new(size_t max_reply_bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    fm_http_client *client = FM_NEW(fm_http_client);
    client->max_reply_bytes = max_reply_bytes;
    if (!(client->curl = curl_easy_init())) abort();
    curl_easy_setopt(client->curl, CURLOPT_USERAGENT, "flatmill/" FLATMILL_VERSION);
    curl_easy_setopt(client->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(client->curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(client->curl, CURLOPT_ERRORBUFFER, client->cause);
    curl_easy_setopt(client->curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(client->curl, CURLOPT_WRITEDATA, client);
    return client;
}

void fm_http_client_destroy(fm_http_client *client) {
    if (!client) return;
    curl_easy_cleanup(client->curl);
    json_decref(client->body);
    fm_buffer_free(&client->received);
    free(client);
}

static void set_pem(fm_http_client *client, CURLoption option, fm_str pem) {
    struct curl_blob blob = {(void *)pem.data, pem.length, CURL_BLOB_NOCOPY};
    if (pem.length) curl_easy_setopt(client->curl, option, &blob);
}

void fm_http_client_trust(fm_http_client *client, const char *file, fm_str pem) {
    if (*file || pem.length) curl_easy_setopt(client->curl, CURLOPT_CAPATH, NULL);
    if (*file) curl_easy_setopt(client->curl, CURLOPT_CAINFO, file);
    set_pem(client, CURLOPT_CAINFO_BLOB, pem);
}

void fm_http_client_identify(fm_http_client *client, fm_str certificate, fm_str key) {
    set_pem(client, CURLOPT_SSLCERT_BLOB, certificate);
    set_pem(client, CURLOPT_SSLKEY_BLOB, key);
}

/* libcurl has no code of its own for a server that refuses our certificate, or that speaks no TLS. */
static bool hints_at_wrong_tls(const char *cause) {
    static const char *const signs[] = {"alert certificate", "alert bad certificate", "alert unknown ca",
                                        "alert handshake failure", "wrong version number"};
    for (size_t i = 0; i < FM_COUNT(signs); i++)
        if (strstr(cause, signs[i])) return true;
    return false;
}

static fm_http_outcome failure_of(CURLcode result, const char *cause) {
    switch (result) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_BAD_FUNCTION_ARGUMENT: return FM_HTTP_WRONG_TLS;
    case CURLE_WRITE_ERROR:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT: return FM_HTTP_WRONG_SERVER;
    case CURLE_OPERATION_TIMEDOUT: return FM_HTTP_TIMED_OUT;
    default: return hints_at_wrong_tls(cause) ? FM_HTTP_WRONG_TLS : FM_HTTP_UNAVAILABLE;
    }
}

fm_http_outcome fm_http_request(fm_http_client *client, const char *url, const char *content,
                                long timeout_ms) {
    curl_easy_setopt(client->curl, CURLOPT_URL, url);
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, content);
    curl_easy_setopt(client->curl, CURLOPT_HTTPGET, (long)!content);
    curl_easy_setopt(client->curl, CURLOPT_TIMEOUT_MS, timeout_ms);
    fm_buffer_reset(&client->received);
    json_decref(client->body);
    client->body = NULL;
    client->status = 0;
    CURLcode result = curl_easy_perform(client->curl);
    if (result != CURLE_OK) {
        if (!*client->cause) snprintf(client->cause, sizeof client->cause, "%s", curl_easy_strerror(result));
        return failure_of(result, client->cause);
    }
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &client->status);
    client->body = json_loadb(fm_buffer_text(&client->received).data, client->received.length, 0, NULL);
    if (client->status != 408 && client->status != 429 && client->status < 500) return FM_HTTP_ANSWERED;
    snprintf(client->cause, sizeof client->cause, "HTTP %ld", client->status);
    return FM_HTTP_UNAVAILABLE;
}

const char *fm_url_escape(fm_arena *arena, fm_str text) {
    char *escaped = curl_easy_escape(NULL, text.length ? text.data : "", (int)text.length);
    if (!escaped) abort();
    const char *copy = fm_arena_copy(arena, fm_str_of(escaped)).data;
    curl_free(escaped);
    return copy;
}
