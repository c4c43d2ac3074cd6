/* One open group: its members folded so far. It copies what it keeps, and adding a member takes time in
 * proportion to the member, not to the group. Errors go to the scope's error. */
#pragma once

#include "core/stage/merge/merge.h"

typedef struct fm_group fm_group;

/* Appends the key of the scope's record: the canonical JSON list of its group_by values. If one is missing
 * or null it fails with missing_field, or under `missing_key: pass` sets `*passes`. Also checks all else
 * that can fail a member without looking at its group, so that this happens before a hand-over. */
bool fm_member_check(const fm_merge *merge, const fm_scope *scope, fm_buffer *key, bool *passes);
/* The same for a record that is an earlier result, bound for fm_group_add_result. */
bool fm_result_check(const fm_merge *merge, const fm_scope *scope, fm_buffer *key, bool *passes);

fm_group *fm_group_new(const fm_merge *merge);
void fm_group_destroy(fm_group *group);

/* Adds the scope's record, which passed fm_member_check. A failure leaves the group as it was. `*complete`
 * tells whether complete_when holds now. */
bool fm_group_add(fm_group *group, const fm_merge *merge, const fm_scope *scope, bool *complete);
/* Adds an earlier result of `count` members, so that an incomplete group can go on. */
bool fm_group_add_result(fm_group *group, const fm_merge *merge, const fm_scope *scope, int64_t count,
                         bool *complete);
int64_t fm_group_count(const fm_group *group);
/* The heap bytes that it holds, with the allocator's overhead. Constant time. */
size_t fm_group_memory(const fm_group *group);

/* The merged record. It borrows from the group and the arena. It cannot fail: what would not fit was
 * refused as a member. */
fm_value fm_group_result(const fm_group *group, const fm_merge *merge, fm_arena *arena);

/* The group as a tree to store, borrowing likewise. It nests at most 4 deeper than its members. */
fm_value fm_group_save(const fm_group *group, const fm_merge *merge, fm_arena *arena);
/* The reverse, or NULL if the tree is no saved group. Options outside the rule may have changed since. */
fm_group *fm_group_load(const fm_merge *merge, fm_arena *scratch, const fm_value *saved, fm_error *error);
