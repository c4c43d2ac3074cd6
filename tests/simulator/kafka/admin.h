/* Topic administration, and looking up offsets. */
#pragma once

#include "tests/simulator/kafka/host.h"

extern const fm_admin sim_admin;

/* With `is_stable`, an end is the last stable offset. */
bool sim_list_offsets(sim_host *host, fm_partitions *list, bool is_stable, fm_error *error);
