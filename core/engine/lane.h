/* The open groups of one partition, file or message: found by key, in the order they opened, by deadline,
 * and by whether they changed. */
#pragma once

#include "core/base/table.h"
#include "core/engine/stream.h"
#include "core/stage/merge/group.h"

typedef struct fm_open_group {
    fm_lane *lane;
    struct fm_open_group *older, *newer;
    fm_group *members; /* NULL only while restoring, for a group that could not be read. */
    fm_message *last;  /* The last member's. */
    int64_t sequence;  /* Its place in the order of opening. */
    int64_t first_ms, latest_ms, deadline_ms;
    size_t memory, stored_size_bound;
    uint32_t deadline_slot, change_slot; /* Positions plus one; 0 for none. */
    uint32_t key_length;
    bool stored; /* The state topic has it, so closing takes a tombstone. */
    char key[];
} fm_open_group;

typedef FM_VECTOR(fm_open_group *) fm_open_groups;

struct fm_lane {
    size_t stage;
    fm_table groups;
    fm_open_group *oldest, *newest;
    int64_t next_sequence;
    size_t memory;
    /* Its topic and partition as JSON, with no closing bracket: how its keys in the state topic start. */
    fm_buffer name;

    /* Only on a stream. */
    fm_str topic;
    int32_t partition;
    bool has_state, restoring, takes_hand_overs;
    int64_t clock_ms, committed_clock_ms;
    int64_t latest_ms;        /* No group has a later time. */
    fm_open_groups deadlines; /* A binary heap. */
    fm_open_groups changed;
    fm_buffer closed_keys;        /* Of stored groups, each ending in a NUL. */
    fm_table origin_clocks;       /* What marks have said, by the name of the input lane. */
    fm_error *unreadable;         /* Why a group could not be restored. */
    fm_error *unreadable_summary; /* Why its latest summary could not. */
};

static inline fm_str fm_open_group_key(const fm_open_group *group) {
    return (fm_str){group->key, group->key_length};
}

/* Appends a lane's name. */
void fm_lane_name(fm_str topic, int32_t partition, fm_arena *scratch, fm_buffer *out);
/* Closes nothing and writes nothing. The lane can be used again. */
void fm_lane_clear(fm_lane *lane);
void fm_lane_destroy(fm_lane *lane);

/* Takes over `members`. */
fm_open_group *fm_lane_open(fm_lane *lane, fm_str key, fm_group *members);
/* Frees the group, and notes its key for a tombstone if it is stored. */
void fm_lane_remove(fm_open_group *group);
/* Call after its members changed: copies the message and counts the group's memory anew. */
void fm_lane_update(fm_open_group *group, const fm_message *last);
void fm_lane_note_change(fm_open_group *group);

void fm_lane_set_deadline(fm_open_group *group, int64_t deadline_ms);
/* Appends the groups whose deadline has come, in the order they opened. They lose their deadlines. */
void fm_lane_take_due(fm_lane *lane, int64_t clock_ms, fm_open_groups *due);
/* Puts restored groups back in the order they opened. */
void fm_lane_sort(fm_lane *lane);
