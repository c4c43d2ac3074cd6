/* The merged record of a group, and complete_when's test of it. */
#pragma once

#include "core/stage/merge/accumulator.h"

/* Up to so many members are sorted and merged anew for each test of complete_when. */
enum { FM_FEW_MEMBERS = 32 };

/* What a group holds, borrowed from it. */
typedef struct {
    int64_t count;
    fm_accumulator records;   /* The one record, or the list of members: see fm_merge_keeps_members. */
    bool is_packed;           /* The records may have none of a tree's indexes. */
    const fm_value *unsorted; /* What complete_when sees of more than a few members that wait to be sorted. */
    const fm_accumulator *reducers;
} fm_group_view;

/* It borrows from the group and the arena. It cannot fail: what would not fit was refused as a member. */
fm_value fm_merged_record(const fm_group_view *group, const fm_merge *merge, fm_arena *arena);
/* Tests complete_when, which must be set; `scope` gives the arena and the last member's message. */
bool fm_merged_is_complete(const fm_group_view *group, const fm_merge *merge, const fm_scope *scope);
