#include "worker/kafka/errors.h"

#include "worker/http/token_endpoint.h"
#include "worker/kafka/oauth.h"
#include "worker/monitor/log_throttle.h"
#include "worker/system/clock.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <syslog.h>

/* librdkafka repeats a connection's error about this often. */
enum { CAUSE_LASTS_MS = 35000 };
enum { FIRST_VERSION_WITH_SOUND_SCRAM = 0x02060100 };

struct fm_errors {
    const char *address;
    const fm_oauth *oauth;
    rd_kafka_t *admin;
    pthread_mutex_t lock; /* For the two below. */
    fm_error latest;
    int64_t latest_at_ms;
};

fm_errors *fm_errors_new(const char *address, const fm_oauth *oauth) {
    fm_errors *errors = FM_NEW(fm_errors);
    errors->address = address;
    errors->oauth = oauth;
    pthread_mutex_init(&errors->lock, NULL);
    return errors;
}

void fm_errors_destroy(fm_errors *errors) {
    pthread_mutex_destroy(&errors->lock);
    free(errors);
}

void fm_errors_set_admin(fm_errors *errors, rd_kafka_t *admin) {
    errors->admin = admin;
}

bool fm_errors_is_refusal(rd_kafka_resp_err_t code) {
    switch (code) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_SASL_AUTHENTICATION_FAILED:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_SASL_MECHANISM:
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
    case RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID:
    case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION:
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE: return true;
    default: return false;
    }
}

static bool mentions(const char *reason, const char *const *phrases) {
    for (; *phrases; phrases++)
        if (strcasestr(reason, *phrases)) return true;
    return false;
}

/* Only a client that has logged in is told the cluster's id. */
static bool has_logged_in(const fm_errors *errors) {
    char *id = rd_kafka_clusterid(errors->admin, 0);
    bool is_known = id != NULL;
    rd_kafka_mem_free(errors->admin, id);
    return is_known;
}

/* librdkafka gives a broker that goes away during a handshake the same codes as one that says no, so only its
 * text tells them apart. Once a login has worked, nothing but a plain no to the password is believed. */
static bool is_refused_connection(const fm_errors *errors, rd_kafka_resp_err_t code, const char *reason) {
    static const char *const interrupted[] = {"transport failure", "timed out",   "disconnected",  "destroy",
                                              "connection reset",  "broken pipe", FM_TOKEN_OUTAGE, NULL};
    static const char *const distrusted[] = {"certificate", "unknown ca", "alert handshake failure", NULL};
    static const char *const denied[] = {"invalid username or password",
                                         "invalid credentials with SASL mechanism SCRAM", FM_TOKEN_DENIED,
                                         NULL};
    if (has_logged_in(errors)) return code == RD_KAFKA_RESP_ERR__AUTHENTICATION && mentions(reason, denied);
    if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION)
        return !mentions(reason, interrupted) &&
               (strstr(reason, "the token endpoint") || !fm_oauth_has_lapsed(errors->oauth));
    return (code == RD_KAFKA_RESP_ERR__SSL || code == RD_KAFKA_RESP_ERR__TRANSPORT) &&
           mentions(reason, distrusted);
}

static void note_refusal(fm_error *latest, rd_kafka_t *client, rd_kafka_resp_err_t code, const char *reason) {
    fm_error_set(latest, FM_E_FATAL, "cannot connect to Kafka: %s", reason);
    if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION && rd_kafka_version() < FIRST_VERSION_WITH_SOUND_SCRAM &&
        fm_client_setting_starts(rd_kafka_conf(client), "sasl.mechanisms", "SCRAM"))
        fm_error_set(latest, FM_E_FATAL,
                     "%s. Kafka 4 refuses even the right SCRAM password from librdkafka %s: "
                     "use librdkafka 2.6.1 or later, or another mechanism",
                     latest->message, rd_kafka_version_str());
}

static void on_error(rd_kafka_t *client, int error_number, const char *reason, void *opaque) {
    fm_errors *errors = ((fm_client_context *)opaque)->errors;
    rd_kafka_resp_err_t code = error_number;
    /* The first says less than the errors before it; the second comes back from the client's next call. */
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || code == RD_KAFKA_RESP_ERR__FATAL) return;
    pthread_mutex_lock(&errors->lock);
    if (errors->latest.code != FM_E_FATAL) {
        if (is_refused_connection(errors, code, reason) || fm_errors_is_refusal(code))
            note_refusal(&errors->latest, client, code, reason);
        else
            fm_error_set(&errors->latest, FM_E_UNAVAILABLE, "%s", reason);
        errors->latest_at_ms = fm_uptime_ms();
    }
    pthread_mutex_unlock(&errors->lock);
}

/* Only this line tells of it: the transaction's messages fail as purged, which invites another try. */
static void note_forbidden_write(const rd_kafka_t *client, const char *text) {
    fm_errors *errors = ((fm_client_context *)rd_kafka_opaque(client))->errors;
    pthread_mutex_lock(&errors->lock);
    fm_error_set(&errors->latest, FM_E_FATAL, "this user lacks the Write ACL on a topic: %s", text);
    pthread_mutex_unlock(&errors->lock);
}

static void on_log(const rd_kafka_t *client, int level, const char *facility, const char *text) {
    /* These come back as errors, or concern another client's properties or the embedded cluster. */
    static const char *const redundant[] = {"FAIL",      "FATAL",      "TXNERR", "CONFWARN",
                                            "TERMINATE", "AUTOCREATE", NULL};
    char kind[64], line[1024];
    snprintf(kind, sizeof kind, "librdkafka's %s warnings", facility);
    snprintf(line, sizeof line, "%s %s: %s", rd_kafka_name(client), facility, text);
    if (level == LOG_DEBUG)
        fm_log(FM_LOG_INFO, "%s", line);
    else if (strcmp(facility, "ADDPARTS") == 0 && strstr(text, "Topic authorization failed"))
        note_forbidden_write(client, text);
    else if (level <= LOG_WARNING && !mentions(facility, redundant))
        fm_log_throttled(FM_LOG_WARNING, kind, 1, line);
}

void fm_errors_listen(rd_kafka_conf_t *conf) {
    rd_kafka_conf_set_error_cb(conf, on_error);
    rd_kafka_conf_set_log_cb(conf, on_log);
}

static fm_error latest_error(fm_errors *errors) {
    rd_kafka_poll(errors->admin, 0);
    pthread_mutex_lock(&errors->lock);
    if (errors->latest.code == FM_E_UNAVAILABLE && fm_uptime_ms() - errors->latest_at_ms > CAUSE_LASTS_MS)
        errors->latest.code = FM_OK;
    fm_error latest = errors->latest;
    pthread_mutex_unlock(&errors->lock);
    return latest;
}

bool fm_errors_check(fm_errors *errors, fm_error *error) {
    fm_error latest = latest_error(errors);
    return latest.code != FM_E_FATAL || fm_fail(error, FM_E_FATAL, "%s", latest.message);
}

bool fm_errors_fail(fm_errors *errors, fm_error *error, rd_kafka_resp_err_t code, const char *format, ...) {
    char action[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(action, sizeof action, format, arguments);
    va_end(arguments);

    fm_error latest = latest_error(errors);
    bool is_silent = code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN ||
                     (code == RD_KAFKA_RESP_ERR__TIMED_OUT && latest.code);
    if (latest.code == FM_E_FATAL) return fm_fail(error, FM_E_FATAL, "%s", latest.message);
    if (is_silent)
        return fm_fail(
            error, FM_E_UNAVAILABLE,
            "cannot reach Kafka at %s (%s); check kafka.brokers, security.protocol and the brokers' "
            "advertised.listeners",
            errors->address, latest.code ? latest.message : rd_kafka_err2str(code));
    return fm_fail(error, fm_errors_is_refusal(code) ? FM_E_FATAL : FM_E_UNAVAILABLE, "cannot %s: %s", action,
                   rd_kafka_err2str(code));
}
