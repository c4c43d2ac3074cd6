#include "worker/kafka/settings.h"

#include <stdarg.h>
#include <stdio.h>

fm_properties fm_client_own_properties(const fm_pipeline *pipeline, fm_client_role role) {
    return role == FM_CLIENT_PRODUCER ? pipeline->kafka.producer : pipeline->kafka.consumer;
}

const char *fm_client_property(const fm_pipeline *pipeline, fm_client_role role, const char *name) {
    const fm_properties layers[] = {pipeline->kafka.properties, fm_client_own_properties(pipeline, role)};
    const char *value = "";
    for (size_t layer = 0; layer < FM_COUNT(layers); layer++)
        for (size_t i = 0; i < layers[layer].count; i++)
            if (strcmp(layers[layer].items[i].name, name) == 0) value = layers[layer].items[i].value;
    return value;
}

void fm_client_set(rd_kafka_conf_t *conf, const char *name, const char *format, ...) {
    char *value = NULL;
    va_list arguments;
    va_start(arguments, format);
    bool is_set = vasprintf(&value, format, arguments) >= 0 &&
                  rd_kafka_conf_set(conf, name, value, NULL, 0) == RD_KAFKA_CONF_OK;
    va_end(arguments);
    assert(is_set);
    free(value);
}

int64_t fm_client_number(const rd_kafka_conf_t *conf, const char *name) {
    char text[32] = "";
    rd_kafka_conf_get(conf, name, text, &(size_t){sizeof text});
    return strtoll(text, NULL, 10);
}

bool fm_client_setting_starts(const rd_kafka_conf_t *conf, const char *name, const char *start) {
    char text[32] = "";
    rd_kafka_conf_get(conf, name, text, &(size_t){sizeof text - 1});
    return strncasecmp(text, start, strlen(start)) == 0;
}
