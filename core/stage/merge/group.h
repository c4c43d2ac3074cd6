/* One open group: its members folded so far. It copies what it keeps, and adding a member takes time in
 * proportion to the member, not to the group. Errors go to the scope's error. */
#pragma once

#include "core/stage/merge/records.h"
#include "core/stage/merge/result.h"

/* Gives the key of the scope's record: the list of its group_by values. If one is missing
 * or null it fails with missing_field, or under `missing_key: pass` sets `*passes`. Also checks all else
 * that can fail a member without looking at its group, so that this happens before a repartition. */
bool fm_member_check(const fm_merge *merge, const fm_scope *scope, fm_value *key, bool *passes);
/* The same for a record that is an earlier result, bound for fm_group_add_result. */
bool fm_result_check(const fm_merge *merge, const fm_scope *scope, fm_value *key, bool *passes);

void fm_group_init(fm_group *group, const fm_merge *merge);
void fm_group_free(fm_group *group);

/* Adds the scope's record, which passed fm_member_check. A failure leaves the group as it was. `*complete`
 * tells whether complete_when holds now. */
bool fm_group_add(fm_group *group, const fm_merge *merge, const fm_scope *scope, bool *complete);
/* Adds an earlier result of `count` members, so that an incomplete group can go on. */
bool fm_group_add_result(fm_group *group, const fm_merge *merge, const fm_scope *scope, int64_t count,
                         bool *complete);
/* The heap bytes that it points to, with the allocator's overhead. Constant time. */
size_t fm_group_memory(const fm_group *group);
/* A small group takes more memory as members join it, and gives that back with this call. */
void fm_group_compact(fm_group *group, const fm_merge *merge, fm_arena *scratch);
bool fm_group_is_compact(const fm_group *group);

/* Valid until the group changes. It borrows from the arena too. */
fm_group_view fm_group_contents(const fm_group *group, const fm_merge *merge, fm_arena *arena);

/* These rebuild a new group from its saved parts, the count first. `order` is NULL without order_by. */
void fm_group_restore_record(fm_group *group, const fm_merge *merge, fm_arena *scratch,
                             const fm_value *record, const fm_value *order);
void fm_group_restore_value(fm_group *group, const fm_merge *merge, size_t reducer, const fm_value *value,
                            const fm_value *order);
void fm_group_restore_count(fm_group *group, int64_t count);
