/* Makes librdkafka's clients, from flatmill's defaults and the pipeline's properties. */
#pragma once

#include "core/pipeline/pipeline.h"

#include <librdkafka/rdkafka.h>

typedef struct fm_cluster fm_cluster;

typedef enum {
    FM_CLIENT_ADMIN,   /* Metadata, settings, and watermarks that count open transactions. */
    FM_CLIENT_MEMBER,  /* Holds a place in the group and its offsets. It fetches nothing. */
    FM_CLIENT_FETCHER, /* Reads committed messages from offsets that it is given. */
    FM_CLIENT_PRODUCER,
} fm_client_role;

/* Whether librdkafka takes the pipeline's properties, and none is flatmill's to set. */
bool fm_kafka_check_properties(const fm_pipeline *pipeline, fm_error *error);
/* The same, and whether each of a worker's clients could start with them. It connects to nothing. */
bool fm_kafka_check_clients(const fm_pipeline *pipeline, fm_error *error);

/* NULL only for properties that fm_kafka_check_properties refuses. */
rd_kafka_conf_t *fm_client_configure(const fm_pipeline *pipeline, fm_client_role role, fm_error *error);
/* For a property and value that are known to be good. */
void fm_client_set(rd_kafka_conf_t *conf, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
int64_t fm_client_number(const rd_kafka_conf_t *conf, const char *name);
bool fm_client_setting_starts(const rd_kafka_conf_t *conf, const char *name, const char *start);
/* What the pipeline gives the role for that property, or "". */
const char *fm_client_property(const fm_pipeline *pipeline, fm_client_role role, const char *name);

/* The client's opaque pointer: its callbacks need the cluster, and a callback of yours may need `owner`. */
typedef struct {
    fm_cluster *cluster;
    void *owner;
} fm_client_context;

/* Takes over `conf`, and borrows `context`. NULL, with FM_E_FATAL, if a setting cannot work. */
rd_kafka_t *fm_client_open(fm_client_context *context, fm_client_role role, rd_kafka_conf_t *conf,
                           fm_error *error);
