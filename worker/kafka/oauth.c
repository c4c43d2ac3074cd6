#include "worker/kafka/oauth.h"

#include "worker/http/token_endpoint.h"
#include "worker/monitor/log_throttle.h"
#include "worker/system/clock.h"

#include <pthread.h>
#include <stdatomic.h>

#define METHOD "sasl.oauthbearer.method"
#define URL "sasl.oauthbearer.token.endpoint.url"
#define CLIENT_ID "sasl.oauthbearer.client.id"
#define CLIENT_SECRET "sasl.oauthbearer.client.secret"
#define SCOPE "sasl.oauthbearer.scope"
#define EXTENSIONS "sasl.oauthbearer.extensions"
#define CA_FILE "https.ca.location"
#define CA_PEM "https.ca.pem"
#define CLIENT_ID_ALIAS "sasl.oauthbearer.client.credentials.client.id"
#define CLIENT_SECRET_ALIAS "sasl.oauthbearer.client.credentials.client.secret"

/* After a failure, librdkafka asks again in 10 s. */
enum { FAILURE_LASTS_MS = 3000, CLIENTS_CATCH_UP_MS = 30000 };

typedef struct {
    fm_token_request request;
    FM_VECTOR(const char *) extensions; /* Names and values in turn. */
    fm_token token;
    fm_error failure;
    int64_t fetch_at_ms;
    _Atomic int64_t expires_at_ms;
} login;

struct fm_oauth {
    fm_arena arena;
    pthread_mutex_t lock; /* Held while a token is fetched, so that clients wait for one request. */
    login consumer, producer;
    _Atomic int64_t lapsed_until_ms;
};

bool fm_oauth_reads(const char *property) {
    fm_str name = fm_str_of(property);
    return fm_str_starts_with(name, FM_STR("https.")) ||
           (fm_str_starts_with(name, FM_STR("sasl.oauthbearer.")) &&
            strcmp(property, "sasl.oauthbearer.config") != 0);
}

bool fm_oauth_supports(fm_property property, fm_error *error) {
    static const struct {
        const char *name, *only_value;
    } supported[] = {{.name = METHOD},
                     {.name = URL},
                     {.name = CLIENT_ID},
                     {.name = CLIENT_ID_ALIAS},
                     {.name = CLIENT_SECRET},
                     {.name = CLIENT_SECRET_ALIAS},
                     {.name = SCOPE},
                     {.name = EXTENSIONS},
                     {.name = CA_FILE},
                     {.name = CA_PEM},
                     {"sasl.oauthbearer.grant.type", "client_credentials"},
                     {"sasl.oauthbearer.metadata.authentication.type", "none"}};
    for (size_t i = 0; i < FM_COUNT(supported); i++)
        if (strcmp(property.name, supported[i].name) == 0 &&
            (!supported[i].only_value || strcasecmp(property.value, supported[i].only_value) == 0))
            return true;
    return fm_fail(
        error, FM_E_FATAL,
        "the Kafka property '%s' is not supported: flatmill fetches OAuth tokens itself, and only with a "
        "client id and secret",
        property.name);
}

static const char *either(const fm_pipeline *pipeline, fm_client_role role, const char *name,
                          const char *alias) {
    const char *value = fm_client_property(pipeline, role, name);
    return *value ? value : fm_client_property(pipeline, role, alias);
}

static fm_token_request request_of(const fm_pipeline *pipeline, fm_client_role role) {
    const char *ca_file = fm_client_property(pipeline, role, CA_FILE);
    return (fm_token_request){
        .url = fm_client_property(pipeline, role, URL),
        .client_id = either(pipeline, role, CLIENT_ID, CLIENT_ID_ALIAS),
        .client_secret = either(pipeline, role, CLIENT_SECRET, CLIENT_SECRET_ALIAS),
        .scope = fm_client_property(pipeline, role, SCOPE),
        .ca_file = strcmp(ca_file, "probe") == 0 ? "" : ca_file, /* librdkafka's word for the system's. */
        .ca_pem = fm_str_of(fm_client_property(pipeline, role, CA_PEM)),
        .login_advice = "check " CLIENT_ID ", .client.secret, .scope and .token.endpoint.url",
        .ca_option = CA_FILE};
}

static void read_login(fm_oauth *oauth, const fm_pipeline *pipeline, fm_client_role role, login *one) {
    one->request = request_of(pipeline, role);
    one->expires_at_ms = INT64_MAX;
    fm_str text = fm_str_of(fm_client_property(pipeline, role, EXTENSIONS));
    char *rest = (char *)fm_arena_copy(&oauth->arena, text).data;
    for (char *value; (value = strsep(&rest, ","));) {
        value += strspn(value, " ");
        if (!*value) continue;
        const char *name = strsep(&value, "=");
        FM_ARENA_PUSH(&oauth->arena, one->extensions, name);
        FM_ARENA_PUSH(&oauth->arena, one->extensions, value ? value : "");
    }
}

fm_oauth *fm_oauth_new(const fm_pipeline *pipeline) {
    fm_oauth *oauth = FM_NEW(fm_oauth);
    pthread_mutex_init(&oauth->lock, NULL);
    read_login(oauth, pipeline, FM_CLIENT_MEMBER, &oauth->consumer);
    read_login(oauth, pipeline, FM_CLIENT_PRODUCER, &oauth->producer);
    return oauth;
}

void fm_oauth_destroy(fm_oauth *oauth) {
    /* A member that could not leave its group may still be fetching. */
    pthread_mutex_lock(&oauth->lock);
    fm_buffer_free(&oauth->consumer.token.text);
    fm_buffer_free(&oauth->producer.token.text);
    pthread_mutex_unlock(&oauth->lock);
    pthread_mutex_destroy(&oauth->lock);
    fm_arena_free(&oauth->arena);
    free(oauth);
}

bool fm_oauth_has_lapsed(const fm_oauth *oauth) {
    int64_t now_ms = fm_now_ms();
    return now_ms < oauth->lapsed_until_ms || now_ms >= oauth->consumer.expires_at_ms ||
           now_ms >= oauth->producer.expires_at_ms;
}

/* A client asks again when 80% of what was left has passed, so one request serves each round of asking. */
static void renew(fm_oauth *oauth, login *one) {
    int64_t asked_at_ms = fm_now_ms();
    if (asked_at_ms < one->fetch_at_ms) return;
    one->failure.code = FM_OK;
    if (!fm_token_fetch(&one->request, FM_TOKEN_TIMEOUT_MS, &one->token, &one->failure)) {
        one->fetch_at_ms = fm_now_ms() + FAILURE_LASTS_MS;
        if (one->failure.code == FM_E_UNAVAILABLE)
            fm_log_throttled(FM_LOG_WARNING, "failures to get a token", 1, one->failure.message);
        return;
    }
    if (fm_now_ms() >= one->expires_at_ms) oauth->lapsed_until_ms = fm_now_ms() + CLIENTS_CATCH_UP_MS;
    one->fetch_at_ms = asked_at_ms + one->token.lifetime_ms / 2;
    one->expires_at_ms = asked_at_ms + one->token.lifetime_ms;
}

static void on_refresh(rd_kafka_t *client, const char *config, void *opaque) {
    (void)config;
    fm_oauth *oauth = ((fm_client_context *)opaque)->oauth;
    login *one = rd_kafka_type(client) == RD_KAFKA_PRODUCER ? &oauth->producer : &oauth->consumer;
    char reason[256]; /* Never shown: it can quote the token. */
    pthread_mutex_lock(&oauth->lock);
    renew(oauth, one);
    if (one->failure.code)
        rd_kafka_oauthbearer_set_token_failure(client, one->failure.message);
    else if (rd_kafka_oauthbearer_set_token(client, one->token.text.data, one->expires_at_ms,
                                            one->request.client_id, one->extensions.items,
                                            one->extensions.count, reason, sizeof reason))
        rd_kafka_oauthbearer_set_token_failure(client, fm_now_ms() >= one->expires_at_ms
                                                           ? FM_TOKEN_OUTAGE ": its token expired on the way"
                                                           : "the token, or " EXTENSIONS
                                                             ", has characters that SASL does not allow");
    pthread_mutex_unlock(&oauth->lock);
}

static bool check_request(fm_token_request request, fm_error *error) {
    const char *missing = !*request.url             ? URL
                          : !*request.client_id     ? CLIENT_ID
                          : !*request.client_secret ? CLIENT_SECRET
                                                    : NULL;
    if (missing) return fm_fail(error, FM_E_FATAL, METHOD "=oidc needs the Kafka property %s", missing);
    return strncasecmp(request.url, "https://", strlen("https://")) == 0 ||
           strncasecmp(request.url, "http://", strlen("http://")) == 0 ||
           fm_fail(error, FM_E_FATAL, URL " must start with https:// or http://");
}

bool fm_oauth_configure(rd_kafka_conf_t *conf, const fm_pipeline *pipeline, fm_client_role role,
                        fm_error *error) {
    if (!fm_client_setting_starts(conf, "security.protocol", "sasl") ||
        !fm_client_setting_starts(conf, "sasl.mechanisms", "OAUTHBEARER"))
        return true;
    if (strcasecmp(fm_client_property(pipeline, role, METHOD), "oidc") != 0)
        return fm_client_setting_starts(conf, "enable.sasl.oauthbearer.unsecure.jwt", "true") ||
               fm_fail(error, FM_E_FATAL, "OAUTHBEARER needs the Kafka property " METHOD "=oidc");
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, on_refresh);
    rd_kafka_conf_enable_sasl_queue(conf, true);
    return check_request(request_of(pipeline, role), error);
}

/* In the background, since a client that waits in a request serves no callbacks. */
void fm_oauth_start(rd_kafka_t *client) {
    rd_kafka_queue_t *queue = rd_kafka_queue_get_sasl(client);
    if (!queue) return;
    rd_kafka_queue_destroy(queue);
    rd_kafka_error_t *error = rd_kafka_sasl_background_callbacks_enable(client);
    assert(!error);
}
