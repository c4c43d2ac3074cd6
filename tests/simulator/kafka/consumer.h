/* A read_committed consumer, whose batches have any size and mix their partitions in any way. */
#pragma once

#include "tests/simulator/kafka/host.h"

fm_consumer *sim_new_consumer(fm_ports *ports, fm_error *error);
