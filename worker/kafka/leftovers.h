/* Keeps a changed pipeline from stranding what an earlier one left in the internal topics. */
#pragma once

#include "worker/kafka/cluster.h"

/* Fails with FM_E_FATAL if there are open groups or unread hand-overs that this pipeline would not finish. */
bool fm_leftovers_check(fm_cluster *cluster, fm_error *error);
