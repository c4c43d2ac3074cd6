/* Finds the results that a topic will not take. Most are known from its settings. For the rest the broker
 * fails a whole batch, so that work is done again with each result sent alone, until one is refused. */
#pragma once

#include "core/engine/sink.h"
#include "worker/runtime/cluster.h"

/* Start from {.clock = ...}. */
typedef struct {
    fm_clock *clock;
    FM_VECTOR(struct fm_refusal) known;
} fm_refusals;

/* False, with the dead letter's code and message, if the topic would refuse the result or has done so. */
bool fm_refusals_admit(fm_refusals *refusals, const fm_topic *topic, const fm_result *result,
                       fm_error *error);
/* The broker refused this result when it was sent alone. */
void fm_refusals_add(fm_refusals *refusals, const fm_result *result, const fm_error *cause);
/* A transaction was committed. */
void fm_refusals_committed(fm_refusals *refusals);
void fm_refusals_free(fm_refusals *refusals);
