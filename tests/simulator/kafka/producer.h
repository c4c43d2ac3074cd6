/* A producer. Its messages reach the brokers in the background, some time before a flush ends. */
#pragma once

#include "tests/simulator/kafka/host.h"

fm_producer *sim_new_producer(fm_ports *ports, const fm_topic *topics, size_t count,
                              const char *transactional_id, fm_error *error);
