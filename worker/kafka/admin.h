/* The admin port. */
#pragma once

#include "worker/kafka/errors.h"
#include "worker/runtime/ports.h"

/* Borrows the client and the brokers' address. Release it with free(). */
fm_admin *fm_kafka_admin_new(rd_kafka_t *client, const char *address, bool is_embedded);
/* The reply about the pipeline's group, for the caller to destroy. */
rd_kafka_event_t *fm_kafka_admin_describe_group(fm_admin *port);
fm_errors *fm_kafka_admin_errors(fm_admin *port);
/* Fails for a version such as "2.4-IV1", which lacks KIP-447. */
bool fm_broker_version_check(const char *version, fm_error *error);
