/* The group member's port. */
#pragma once

#include "worker/kafka/settings.h"
#include "worker/runtime/ports.h"

fm_group_member *fm_kafka_member_new(fm_client_context context, const char *instance_id, fm_error *error);
/* What lets the broker refuse a transaction from a former member. NULL if it knows that it is one. */
rd_kafka_consumer_group_metadata_t *fm_kafka_member_metadata(fm_group_member *port);
