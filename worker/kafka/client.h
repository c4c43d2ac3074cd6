/* Makes librdkafka's clients, from flatmill's defaults and the pipeline's properties. */
#pragma once

#include "worker/kafka/settings.h"

/* Whether librdkafka takes the pipeline's properties, and none is flatmill's to set. */
bool fm_clients_check_properties(const fm_pipeline *pipeline, fm_error *error);
/* The same, and whether each of a worker's clients could start with them. It connects to nothing. */
bool fm_clients_check_start(const fm_pipeline *pipeline, fm_error *error);

/* NULL only for properties that fm_clients_check_properties refuses. */
rd_kafka_conf_t *fm_client_configure(const fm_pipeline *pipeline, fm_client_role role, fm_error *error);
/* Takes over `conf`, and borrows `context`. NULL, with FM_E_FATAL, if a setting cannot work. */
rd_kafka_t *fm_client_open(fm_client_context *context, fm_client_role role, rd_kafka_conf_t *conf,
                           fm_error *error);
