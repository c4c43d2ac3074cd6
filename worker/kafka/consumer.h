/* The consumer port. */
#pragma once

#include "worker/kafka/settings.h"
#include "worker/runtime/ports.h"

fm_consumer *fm_kafka_consumer_new(fm_client_context context, fm_error *error);
