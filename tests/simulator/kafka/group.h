/* The cluster's one consumer group: the coordinator, and each member's client. Rebalances are cooperative. As
 * in librdkafka, a member heartbeats and rejoins in the background, unless a callback waits for its poll. */
#pragma once

#include "tests/simulator/kafka/host.h"

fm_group_member *sim_new_member(fm_ports *ports, const char *instance_id, fm_error *error);

/* The generation as the client knows it, to send with offsets; negative if it knows that it was dropped. */
int64_t sim_member_generation(const fm_group_member *member);
/* The coordinator's check. It does not ask who owns the partitions. */
bool sim_group_accepts(const fm_group_member *member, int64_t generation);
