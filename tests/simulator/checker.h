/* Judges what a read_committed reader finds in the output and the dead letters. */
#pragma once

#include "tests/simulator/deployment.h"

/* Each id below `records` is in a result or letter, and in no more than `max_copies`. This asks nothing of
 * the engine. */
bool sim_check_ids(const sim_cluster *cluster, int records, int max_copies, fm_error *failure);
/* Keys, values, headers and partitions are those that the engine gives for the input read as files, with no
 * Kafka and no fault. With `keeps_order`, so are timestamps, and the order of what has one `source` header.
 */
bool sim_check_against_files(const sim_deployment *deployment, bool keeps_order, fm_error *failure);
