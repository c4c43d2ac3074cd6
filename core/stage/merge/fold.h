/* `strategy: defragment`: merges one member into a record in place, in time proportional to the member. */
#pragma once

#include "core/stage/merge/options.h"
#include "core/stage/merge/tree.h"

/* `record` belongs to the tree. The member counts as later than all before it. */
void fm_fold(const fm_merge *merge, fm_tree *tree, fm_arena *scratch, fm_value *record,
             const fm_value *member);
/* Folds a list of one or more members, first to last. The result lives in the arena. */
fm_value fm_fold_all(const fm_merge *merge, fm_arena *arena, const fm_value *members);

/* Folds `members[position]` into a record that keeps its writers, and that is null before the first. A
 * value gives way only to one of a later order. Unlike a fold in order, new fields and appended items go
 * last, and a container keeps what it held before a member in between would have overwritten it. */
void fm_fold_unsorted(const fm_merge *merge, fm_tree *tree, fm_arena *scratch, fm_value *record,
                      const fm_value *members, const fm_value *orders, size_t position);
