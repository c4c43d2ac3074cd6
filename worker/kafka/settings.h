/* The roles of librdkafka's clients, and access to their settings. */
#pragma once

#include "core/pipeline/pipeline.h"

#include <librdkafka/rdkafka.h>

typedef enum {
    FM_CLIENT_ADMIN,   /* Metadata, settings, and watermarks that count open transactions. */
    FM_CLIENT_MEMBER,  /* Holds a place in the group and its offsets. It fetches nothing. */
    FM_CLIENT_FETCHER, /* Reads committed messages from offsets that it is given. */
    FM_CLIENT_PRODUCER,
} fm_client_role;

/* A client's opaque pointer. All of a process's clients share the first three, and a callback may need
 * `owner`. */
typedef struct {
    const fm_pipeline *pipeline;
    struct fm_oauth *oauth;
    struct fm_errors *errors;
    void *owner;
} fm_client_context;

/* Those of kafka.consumer or kafka.producer. */
fm_properties fm_client_own_properties(const fm_pipeline *pipeline, fm_client_role role);
/* What the pipeline gives the role for that property, or "". */
const char *fm_client_property(const fm_pipeline *pipeline, fm_client_role role, const char *name);
/* For a property and value that are known to be good. */
void fm_client_set(rd_kafka_conf_t *conf, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
int64_t fm_client_number(const rd_kafka_conf_t *conf, const char *name);
bool fm_client_setting_starts(const rd_kafka_conf_t *conf, const char *name, const char *start);
