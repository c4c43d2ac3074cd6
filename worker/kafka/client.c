#include "worker/kafka/client.h"

#include "worker/kafka/errors.h"
#include "worker/kafka/oauth.h"

#include <ctype.h>
#include <inttypes.h>

enum { ADMIN = 1, MEMBER = 2, FETCHER = 4, PRODUCER = 8, CONSUMERS = ADMIN | MEMBER | FETCHER, ALL = 15 };

/* Earlier ones have KIP-848 only as a preview, or not at all. */
enum { FIRST_VERSION_WITH_CONSUMER_PROTOCOL = 0x020c0000 };

typedef struct {
    unsigned roles;
    const char *name, *value;
} setting;

/* docs/kafka.md gives the reasons. */
static const setting defaults[] = {
    {ALL, "client.id", "flatmill"},
    {ALL, "socket.nagle.disable", "true"},
    {ALL, "socket.keepalive.enable", "true"},
    {ALL, "reconnect.backoff.max.ms", "2000"},
    {ALL, "log.connection.close", "false"},
    {ADMIN | FETCHER | PRODUCER, "connections.max.idle.ms", "180000"},
    {MEMBER | FETCHER | PRODUCER, "topic.metadata.refresh.interval.ms", "10000"},
    {FETCHER, "fetch.error.backoff.ms", "100"},
    {FETCHER, "queued.max.messages.kbytes", "2048"},
    {FETCHER, "fetch.queue.backoff.ms", "10"},
    {FETCHER, "check.crcs", "true"},
    {PRODUCER, "retry.backoff.ms", "5"},
    {PRODUCER, "partitioner", "murmur2_random"},
};

/* With group.protocol=consumer the broker decides these, and librdkafka refuses them. */
static const setting classic_group_defaults[] = {
    {MEMBER, "partition.assignment.strategy", "cooperative-sticky"},
    {MEMBER, "session.timeout.ms", "10000"},
    {MEMBER, "heartbeat.interval.ms", "1000"},
};

/* What the guarantees rest on. */
static const setting fixed[] = {
    {ALL, "allow.auto.create.topics", "false"},
    {ADMIN, "isolation.level", "read_uncommitted"},
    {MEMBER | FETCHER, "isolation.level", "read_committed"},
    {CONSUMERS, "enable.auto.commit", "false"},
    {CONSUMERS, "enable.auto.offset.store", "false"},
    {FETCHER, "auto.commit.enable", "false"},
    {FETCHER, "auto.offset.reset", "error"},
    {FETCHER, "enable.partition.eof", "true"},
    {PRODUCER, "enable.idempotence", "true"},
    {PRODUCER, "delivery.report.only.error", "true"},
};

/* A user may set these only to `harmless`, which has no effect. */
static const struct {
    const char *name, *harmless, *advice;
} reserved[] = {
    {"group.id", NULL, "use input.group"},
    {"group.instance.id", NULL, "use --instance-id"},
    {"transactional.id", NULL, "use --instance-id to make it stable"},
    {"auto.offset.reset", "earliest", "use input.start_from"},
    {"allow.auto.create.topics", "false", "use create_topics"},
    {"isolation.level", "read_committed", "it reads only what is committed"},
    {"enable.auto.commit", "false", "it commits offsets with their results"},
    {"enable.auto.offset.store", "false", "it commits offsets with their results"},
    {"enable.idempotence", "true", "it keeps results in order"},
};

static bool is_allowed(fm_property property, fm_error *error) {
    for (size_t i = 0; i < FM_COUNT(reserved); i++)
        if (strcmp(property.name, reserved[i].name) == 0 &&
            (!reserved[i].harmless || strcasecmp(property.value, reserved[i].harmless) != 0))
            return fm_fail(error, FM_E_FATAL, "the Kafka property '%s' is set by flatmill: %s", property.name,
                           reserved[i].advice);
    return true;
}

static bool set_properties(rd_kafka_conf_t *conf, fm_properties properties, fm_error *error) {
    char reason[512];
    for (size_t i = 0; i < properties.count; i++) {
        fm_property property = properties.items[i];
        if (!is_allowed(property, error)) return false;
        if (fm_oauth_reads(property.name)) {
            if (!fm_oauth_supports(property, error)) return false;
            continue;
        }
        if (rd_kafka_conf_set(conf, property.name, property.value, reason, sizeof reason) != RD_KAFKA_CONF_OK)
            return fm_fail(error, FM_E_FATAL, "librdkafka %s refuses the property '%s': %s",
                           rd_kafka_version_str(), property.name, reason);
    }
    return true;
}

/* Those that an older librdkafka does not know have no effect there. */
static void set_all(rd_kafka_conf_t *conf, fm_client_role role, const setting *settings, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (settings[i].roles & (1U << role))
            rd_kafka_conf_set(conf, settings[i].name, settings[i].value, NULL, 0);
}

static void set_from_pipeline(rd_kafka_conf_t *conf, const fm_pipeline *pipeline, fm_client_role role) {
    enum { PATIENCE_MS = 10000, LONGEST_TRANSACTION_MS = 900000, FETCH_SLACK_BYTES = 16 << 20 };
    int64_t timeout_ms =
        FM_MIN(FM_MAX(PATIENCE_MS, 3 * pipeline->commit_interval_ms), LONGEST_TRANSACTION_MS);
    rd_kafka_conf_set(conf, "bootstrap.servers", pipeline->kafka.brokers.data, NULL, 0);
    if (role == FM_CLIENT_MEMBER && pipeline->input.group.data)
        rd_kafka_conf_set(conf, "group.id", pipeline->input.group.data, NULL, 0);
    if (role == FM_CLIENT_FETCHER)
        fm_client_set(conf, "receive.message.max.bytes", "%" PRId64,
                      FM_MAX(pipeline->limits.message_size, 256 << 20) + FETCH_SLACK_BYTES);
    if (role != FM_CLIENT_PRODUCER) return;
    fm_client_set(conf, "transaction.timeout.ms", "%" PRId64, timeout_ms);
    if (pipeline->delivery == FM_AT_LEAST_ONCE)
        fm_client_set(conf, "message.timeout.ms", "%" PRId64, timeout_ms);
}

static rd_kafka_type_t type_of(fm_client_role role) {
    return role == FM_CLIENT_PRODUCER ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER;
}

/* librdkafka takes a mechanism's name only in capitals, and says so only once a client starts. */
static void capitalise_mechanism(rd_kafka_conf_t *conf) {
    char name[64] = "";
    rd_kafka_conf_get(conf, "sasl.mechanisms", name, &(size_t){sizeof name - 1});
    if (!strpbrk(name, "abcdefghijklmnopqrstuvwxyz")) return;
    for (char *letter = name; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    rd_kafka_conf_set(conf, "sasl.mechanisms", name, NULL, 0);
}

/* Longer than a commit interval, so that a batch is sent when it is full or flushed: librdkafka spins while
 * one is due and the one before it is under way. It refuses a linger as long as a timeout. */
static void set_linger(rd_kafka_conf_t *conf, const fm_pipeline *pipeline) {
    enum { LINGER_MS = 1000, LINGERS_PER_TIMEOUT = 4 };
    if (*fm_client_property(pipeline, FM_CLIENT_PRODUCER, "linger.ms") ||
        *fm_client_property(pipeline, FM_CLIENT_PRODUCER, "queue.buffering.max.ms"))
        return;
    int64_t timeout_ms = fm_client_number(conf, "transaction.timeout.ms");
    int64_t message_timeout_ms = fm_client_number(conf, "message.timeout.ms");
    if (message_timeout_ms > 0) timeout_ms = FM_MIN(timeout_ms, message_timeout_ms);
    fm_client_set(conf, "linger.ms", "%" PRId64, FM_MIN(LINGER_MS, timeout_ms / LINGERS_PER_TIMEOUT));
}

rd_kafka_conf_t *fm_client_configure(const fm_pipeline *pipeline, fm_client_role role, fm_error *error) {
    bool is_classic = strcasecmp(fm_client_property(pipeline, role, "group.protocol"), "consumer") != 0;
    if (!is_classic && rd_kafka_version() < FIRST_VERSION_WITH_CONSUMER_PROTOCOL) {
        fm_error_set(error, FM_E_FATAL,
                     "group.protocol=consumer (KIP-848) needs librdkafka 2.12 or later, and this is %s; "
                     "remove the property",
                     rd_kafka_version_str());
        return NULL;
    }
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    if (is_classic) set_all(conf, role, classic_group_defaults, FM_COUNT(classic_group_defaults));
    set_all(conf, role, defaults, FM_COUNT(defaults));
    set_from_pipeline(conf, pipeline, role);
    bool is_taken = set_properties(conf, pipeline->kafka.properties, error) &&
                    set_properties(conf, fm_client_own_properties(pipeline, role), error);
    capitalise_mechanism(conf);
    if (!is_taken || !fm_oauth_configure(conf, pipeline, role, error)) {
        rd_kafka_conf_destroy(conf);
        return NULL;
    }
    if (role == FM_CLIENT_PRODUCER) set_linger(conf, pipeline);
    set_all(conf, role, fixed, FM_COUNT(fixed));
    return conf;
}

bool fm_clients_check_properties(const fm_pipeline *pipeline, fm_error *error) {
    for (fm_client_role role = FM_CLIENT_FETCHER; role <= FM_CLIENT_PRODUCER; role++) {
        rd_kafka_conf_t *conf = fm_client_configure(pipeline, role, error);
        if (!conf) return false;
        rd_kafka_conf_destroy(conf);
    }
    return true;
}

/* librdkafka weighs properties against each other only as it makes a client. This one has no broker, and no
 * login, whose files may be on another machine. */
static bool can_start(rd_kafka_conf_t *conf, fm_client_role role, fm_error *error) {
    char reason[512];
    fm_client_set(conf, "bootstrap.servers", "%s", "");
    fm_client_set(conf, "security.protocol", "plaintext");
    rd_kafka_conf_set_log_cb(conf, NULL);
    rd_kafka_t *client = rd_kafka_new(type_of(role), conf, reason, sizeof reason);
    if (client) {
        rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
        return true;
    }
    rd_kafka_conf_destroy(conf);
    return fm_fail(error, FM_E_FATAL, "cannot start a Kafka client: %s", reason);
}

bool fm_clients_check_start(const fm_pipeline *pipeline, fm_error *error) {
    for (fm_client_role role = FM_CLIENT_ADMIN; role <= FM_CLIENT_PRODUCER; role++) {
        rd_kafka_conf_t *conf = fm_client_configure(pipeline, role, error);
        if (!conf) return false;
        if (role == FM_CLIENT_PRODUCER && pipeline->delivery == FM_EXACTLY_ONCE)
            fm_client_set(conf, "transactional.id", "never used");
        if (!can_start(conf, role, error)) return false;
    }
    return true;
}

rd_kafka_t *fm_client_open(fm_client_context *context, fm_client_role role, rd_kafka_conf_t *conf,
                           fm_error *error) {
    char reason[512];
    rd_kafka_conf_set_opaque(conf, context);
    fm_errors_listen(conf);
    rd_kafka_t *client = rd_kafka_new(type_of(role), conf, reason, sizeof reason);
    if (client) {
        fm_oauth_start(client);
        return client;
    }
    rd_kafka_conf_destroy(conf);
    fm_error_set(error, FM_E_FATAL, "cannot start a Kafka client: %s", reason);
    return NULL;
}
