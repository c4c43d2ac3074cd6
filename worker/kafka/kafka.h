/* The ports on librdkafka, and what commands need of it besides. Nothing here shows librdkafka's types. */
#pragma once

#include "worker/runtime/cluster.h"

/* librdkafka's, such as "2.0.2". */
const char *fm_kafka_version(void);
/* Whether librdkafka takes the pipeline's properties, and none is flatmill's to set. */
bool fm_kafka_check_properties(const fm_pipeline *pipeline, fm_error *error);
/* The same, and whether each of a worker's clients could start with them. It connects to nothing. */
bool fm_kafka_check_clients(const fm_pipeline *pipeline, fm_error *error);

/* Borrows the pipeline, and makes no request yet. NULL with FM_E_FATAL. */
fm_ports *fm_kafka_open(const fm_pipeline *pipeline, fm_error *error);
/* The same for a pipeline whose brokers are an fm_embedded_cluster. */
fm_ports *fm_kafka_open_embedded(const fm_pipeline *pipeline, fm_error *error);
/* Accepts NULL. */
void fm_kafka_close(fm_ports *ports);

/* A cluster with ports of its own. */
fm_cluster *fm_kafka_cluster_open(const fm_pipeline *pipeline, fm_error *error);
void fm_kafka_cluster_close(fm_cluster *cluster);

/* Whether a producer can log in and look the topic up: kafka.producer may give it a login of its own. */
bool fm_kafka_probe_producer(fm_ports *ports, const char *topic, fm_error *error);
/* As fm_cluster_committed, but it does not wait for a killed worker's open transaction. */
bool fm_kafka_committed_now(fm_ports *ports, fm_partitions *list, fm_error *error);
