/* The transaction coordinator. As in Kafka, a commit is answered once it is decided, and its markers reach
 * the partitions and the group's offsets later, one by one. */
#pragma once

#include "tests/simulator/kafka/cluster.h"

typedef struct sim_transactional_id sim_transactional_id;

sim_transactional_id *sim_transactional_id_named(sim_cluster *cluster, const char *name);
/* Aborts what is open, and gives the one epoch that may write from now on. */
int64_t sim_bump_epoch(sim_transactional_id *id);
int64_t sim_epoch(const sim_transactional_id *id);
/* While markers are on their way, no transaction can begin. The id's address signals their arrival. */
bool sim_is_ending(const sim_transactional_id *id);

/* Both begin a transaction if none is open. */
void sim_transaction_append(sim_transactional_id *id, sim_partition *partition, const fm_message *message);
void sim_transaction_add_offsets(sim_transactional_id *id, const fm_partitions *offsets);
/* Does nothing if none is open. */
void sim_transaction_end(sim_transactional_id *id, sim_outcome outcome);
/* A commit request that is held up in the network. */
void sim_transaction_commit_late(sim_transactional_id *id, int64_t delay);
