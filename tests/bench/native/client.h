/* What the benchmark's two Kafka programs share. Any failure ends the process. */
#ifndef BENCH_CLIENT_H
#define BENCH_CLIENT_H

#include <librdkafka/rdkafka.h>
#include <stdint.h>

_Noreturn void die(const char *action, const char *reason);
void check(const char *action, rd_kafka_resp_err_t code);
void check_error(const char *action, rd_kafka_error_t *error);

/* Microseconds since the epoch, the clock that message timestamps use. */
int64_t now_us(void);

/* A configuration for these brokers, with "key=value" settings up to a NULL. */
rd_kafka_conf_t *configure(const char *brokers, const char *const *settings);

/* Applies "key=value". A key that this librdkafka is too old to know is reported and skipped. */
void set_property(rd_kafka_conf_t *conf, const char *setting);

/* Takes over `conf`. */
rd_kafka_t *open_client(rd_kafka_type_t type, rd_kafka_conf_t *conf);

/* Copies and sends one message, waiting while the producer's queue is full. */
void produce(rd_kafka_t *producer, rd_kafka_topic_t *topic, void *key, size_t key_size, void *value,
             size_t value_size, int64_t timestamp_ms);

#endif
