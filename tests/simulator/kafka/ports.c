#include "tests/simulator/kafka/ports.h"

#include "tests/simulator/kafka/admin.h"
#include "tests/simulator/kafka/consumer.h"
#include "tests/simulator/kafka/group.h"
#include "tests/simulator/kafka/producer.h"

sim_host *sim_connect(sim_cluster *cluster, const char *name) {
    sim_host *host = FM_ARENA_NEW(&cluster->arena, sim_host);
    sim_host_init(host, cluster, name);
    host->admin = sim_admin;
    host->ports = (fm_ports){.clock = &host->clock,
                             .admin = &host->admin,
                             .address = "the simulator",
                             .new_consumer = sim_new_consumer,
                             .new_member = sim_new_member,
                             .new_producer = sim_new_producer,
                             .partition_of = sim_partition_of};
    return host;
}
