#include "client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

_Noreturn void die(const char *action, const char *reason) {
    fprintf(stderr, "%s: %s\n", action, reason);
    exit(1);
}

void check(const char *action, rd_kafka_resp_err_t code) {
    if (code) die(action, rd_kafka_err2str(code));
}

void check_error(const char *action, rd_kafka_error_t *error) {
    if (error) die(action, rd_kafka_error_string(error));
}

int64_t now_us(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void set_property(rd_kafka_conf_t *conf, const char *setting) {
    const char *equals = strchr(setting, '=');
    if (!equals) die(setting, "expected key=value");
    char key[128];
    char reason[256];
    snprintf(key, sizeof key, "%.*s", (int)(equals - setting), setting);
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, key, equals + 1, reason, sizeof reason);
    if (result == RD_KAFKA_CONF_INVALID) die(setting, reason);
    if (result == RD_KAFKA_CONF_UNKNOWN) fprintf(stderr, "skipped: %s\n", reason);
}

rd_kafka_conf_t *configure(const char *brokers, const char *const *settings) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "bootstrap.servers", brokers, NULL, 0);
    for (; *settings; settings++)
        set_property(conf, *settings);
    return conf;
}

rd_kafka_t *open_client(rd_kafka_type_t type, rd_kafka_conf_t *conf) {
    char reason[256];
    rd_kafka_t *client = rd_kafka_new(type, conf, reason, sizeof reason);
    if (!client) die("open a client", reason);
    if (type == RD_KAFKA_CONSUMER) rd_kafka_poll_set_consumer(client);
    return client;
}

void produce(rd_kafka_t *producer, rd_kafka_topic_t *topic, void *key, size_t key_size, void *value,
             size_t value_size, int64_t timestamp_ms) {
    for (;;) {
        rd_kafka_resp_err_t code =
            rd_kafka_producev(producer, RD_KAFKA_V_RKT(topic), RD_KAFKA_V_KEY(key, key_size),
                              RD_KAFKA_V_VALUE(value, value_size), RD_KAFKA_V_TIMESTAMP(timestamp_ms),
                              RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_END);
        if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL) {
            check("produce", code);
            return;
        }
        rd_kafka_poll(producer, 5);
    }
}
