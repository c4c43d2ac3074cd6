/* Draws faults, and keeps the workers running as an operator would. */
#pragma once

#include "tests/simulator/deployment.h"

/* Set the first four, and zero the rest. */
typedef struct {
    sim_deployment *deployment;
    size_t wanted_workers;
    bool has_instance_ids;
    bool may_expire_groups; /* Lets a clock jump by more than a group's max_age. */

    int64_t quiet_at; /* When the last fault ends. */
} sim_faults;

/* Sets off one fault, which ends by itself. */
void sim_inject_fault(sim_faults *faults);
/* Starts workers until there are enough. */
void sim_restart_workers(sim_faults *faults);
/* Calls off faults that have not struck yet, and gives the time at which all have ended. */
int64_t sim_end_faults(sim_faults *faults);
