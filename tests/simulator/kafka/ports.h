/* worker/runtime/ports.h, in memory. tests/contract holds it to what a real broker does. */
#pragma once

#include "tests/simulator/kafka/host.h"

/* A new process's ports, which last as long as the cluster. */
sim_host *sim_connect(sim_cluster *cluster, const char *name);
