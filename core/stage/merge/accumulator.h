/* What a group keeps for one reducer. Strategies keep their records the same way. */
#pragma once

#include "core/stage/merge/options.h"
#include "core/stage/merge/tree.h"

typedef struct {
    fm_value value; /* Null before the first. For collect, the list in order of arrival. */
    fm_value order; /* Of the member that gave the value. For collect under order_by, the list of them. */
} fm_accumulator;

/* Works out what a member adds, without changing the accumulator: `*values` becomes the list of those that
 * are not null, or for a sum of the one new total. Fails with wrong_type. */
bool fm_accumulator_prepare(const fm_accumulator *accumulator, const fm_reducer *reducer,
                            const fm_scope *scope, fm_value *values);
/* Whether a value of that order takes the place of the one held. Not for collect. */
bool fm_accumulator_yields(const fm_accumulator *accumulator, fm_reduction reduction, const fm_value *value,
                           const fm_value *order);
/* Adds a prepared value. `order` is NULL without order_by. */
void fm_accumulator_add(fm_accumulator *accumulator, fm_tree *tree, fm_reduction reduction,
                        const fm_value *value, const fm_value *order);

/* A sum as it goes out: one of floats or doubles is rounded here, once. */
fm_value fm_sum_result(fm_arena *arena, const fm_value *sum);
/* A sum as it is stored, and back. A stored value must fit its type, so an exact sum that is yet to be
 * rounded has none, and says "double" in the `order` that sums do not otherwise use. */
fm_accumulator fm_sum_save(fm_arena *scratch, const fm_value *sum);
fm_value fm_sum_load(fm_accumulator saved);
