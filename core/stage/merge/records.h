/* How a group holds what its strategy makes of its members. While they are small they are packed, and members
 * that nothing looks at yet wait behind them. Otherwise they are in the group's tree. */
#pragma once

#include "core/stage/merge/accumulator.h"

/* See group.h. A zeroed one may be freed. */
typedef struct {
    int64_t count;
    uint32_t reducer_count;
    uint16_t packed_bytes;        /* Above zero while `packed` stands for `records`. */
    bool has_waiting : 1;         /* Members follow the packed records, and are yet to join them. */
    bool is_trimmed : 1;          /* It stays in its tree, which has given back its spare room. */
    bool is_known_incomplete : 1; /* Not after a restore, since complete_when may have changed. */
    union {
        fm_accumulator records;
        struct {
            char *bytes;
            size_t capacity;
        } packed;
    };
    fm_tree tree;
    size_t settled_bytes; /* The tree's, when it last held no garbage. */
    fm_value *unsorted;
    fm_accumulator *reducers;
} fm_group;

/* One with many members is likely to get more, so it is not packed for each. */
static inline bool fm_group_is_busy(const fm_group *group) {
    return group->count >= 8;
}

/* Gives a record to the strategy. `order` is NULL without order_by. Returns the records, to spare unpacking
 * them; they borrow from all that was passed. */
fm_accumulator fm_records_add(fm_group *group, const fm_merge *merge, fm_arena *scratch,
                              const fm_value *record, const fm_value *order);
/* The same, but it may leave the work until the records are needed. */
void fm_records_add_later(fm_group *group, const fm_merge *merge, fm_arena *scratch, const fm_value *record,
                          const fm_value *order);
/* Valid until the group changes. They borrow from the arena too. */
fm_accumulator fm_records_get(const fm_group *group, const fm_merge *merge, fm_arena *arena);
/* Lets the waiting members join them, and packs them if they are small and the group is not busy. */
void fm_records_pack(fm_group *group, const fm_merge *merge, fm_arena *scratch);
