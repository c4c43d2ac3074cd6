/* The inside of a group, for the files that implement group.h. */
#pragma once

#include "core/stage/merge/group.h"
#include "core/stage/merge/tally.h"

/* Up to so many members are sorted and merged anew for each test of complete_when. */
enum { FM_FEW_MEMBERS = 32 };

struct fm_group {
    int64_t count;
    fm_tree tree;
    size_t settled_bytes; /* The tree's, when it last held no garbage. */
    uint32_t reducer_count;
    uint32_t packed_bytes; /* Above zero while `packed` stands for `records`. */
    union {
        fm_tally records; /* The one record, or the list of members: see fm_merge_keeps_members. */
        char *packed;
    };
    fm_value *unsorted; /* What complete_when sees of more than a few members that wait to be sorted. */
    fm_tally reducers[];
};

static inline bool fm_merge_keeps_members(const fm_merge *merge) {
    return merge->strategy == FM_STRATEGY_COLLECT ||
           (merge->strategy == FM_STRATEGY_DEFRAGMENT && merge->order_by.count);
}

/* `records`, unpacked if need be. */
fm_tally fm_group_records(const fm_group *group, fm_arena *arena);
/* Gives a record to the strategy, without counting or reducing it. `order` is NULL without order_by. Returns
 * the records, to spare unpacking them; they borrow from all that was passed. */
fm_tally fm_group_keep(fm_group *group, const fm_merge *merge, fm_arena *scratch, const fm_value *record,
                       const fm_value *order);
/* Tests complete_when on the group's `records`; `scope` gives the arena and the last member's message. */
bool fm_group_is_complete(const fm_group *group, const fm_merge *merge, const fm_scope *scope,
                          fm_tally records);
