/* Drives the merge across messages on an endless input: clocks, hand-overs and stored state. The caller
 * writes all that comes out between two checkpoints in one transaction, with every lane's offset. If the
 * transaction fails, or the engine is spoiled, it drops all lanes and opens them again. */
#pragma once

#include "core/engine/engine.h"

/* One partition that this engine reads: its clock and, if it feeds the merge, its open groups. */
typedef struct fm_lane fm_lane;

typedef struct {
    void *context;
    /* With `scope: all`: for the repartition topic, by key. A mark has no key and goes to every partition. */
    void (*hand_over)(void *context, fm_str key, fm_str value);
    /* For that partition of the state topic. An absent value is a tombstone. */
    void (*state)(void *context, int32_t partition, fm_str key, fm_str value);
    fm_str repartition_topic;
    int32_t repartition_partitions;
    size_t hand_over_bytes, group_bytes; /* The most for a key and its value together. */
    size_t memory_bytes;                 /* This engine's share of limits.merge_memory. */
} fm_stream_settings;

/* Call once, first, for a pipeline with a stateful merge. Borrows the topic's name. */
void fm_stream_start(fm_engine *engine, const fm_stream_settings *settings);

/* `clock_ms` is what fm_lane_clock gave at the last commit, or FM_NO_TIME. */
fm_lane *fm_stream_open_lane(fm_engine *engine, fm_str topic, int32_t partition, int64_t clock_ms);
/* Forgets the lane and its groups. Nothing comes out. */
void fm_stream_drop_lane(fm_engine *engine, fm_lane *lane);

int64_t fm_lane_clock(const fm_lane *lane);
size_t fm_lane_open_groups(const fm_lane *lane);

/* Takes that partition's records in order, and skips those of other lanes. */
void fm_stream_restore(fm_engine *engine, fm_lane *lane, fm_str key, fm_str value);
/* False if groups remain that this pipeline cannot go on with. */
bool fm_stream_restored(fm_engine *engine, fm_lane *lane, fm_error *error);

/* The bytes that the open groups take, restored or not. */
size_t fm_stream_memory(const fm_engine *engine);
/* Forgets the lane's times that lie far ahead of the wall clock, and tells whether there were any. */
bool fm_stream_correct_clock(fm_engine *engine, fm_lane *lane, int64_t now_ms);

/* How the calls below go about their work, for a caller whose transactions time out. {0} is the usual way. */
typedef struct {
    size_t max_groups; /* To close in one call. */
    /* If set, the message, or the result of a group that is due, becomes a letter with this cause. */
    const fm_error *give_up_message, *give_up_group;
    bool skips_unreadable; /* A hand-over that is none becomes a letter. Otherwise it stops the engine. */
} fm_stream_step;

void fm_stream_plan_step(fm_engine *engine, fm_stream_step step);

/* Each of these first closes what is due, and those groups come out whatever the outcome. */

/* The lane's next message: input, a hand-over or a mark. A call that closed groups gives FM_AGAIN. */
fm_outcome fm_stream_feed(fm_engine *engine, fm_lane *lane, const fm_message *message, int64_t now_ms);
/* The lane has been fed all that its partition held at `at_end_ms`. FM_NO_TIME only closes what is due. */
fm_outcome fm_stream_tick(fm_engine *engine, fm_lane *lane, int64_t at_end_ms);
/* Closes all of the lane's groups, by `end`. */
fm_outcome fm_stream_close(fm_engine *engine, fm_lane *lane);

/* With `scope: all`: how many partitions each of input.topics had at `as_of_ms`. No group expires on a
 * later time than that, since a partition may have been added. */
void fm_stream_set_inputs(fm_engine *engine, const int32_t *partition_counts, int64_t as_of_ms);
/* With `scope: all`, about once a second: hands over the input lanes' clocks. */
void fm_stream_send_mark(fm_engine *engine);

/* Whether a checkpoint would write anything. */
bool fm_stream_has_changes(const fm_engine *engine);
/* Writes the groups that changed, last before a commit. It closes one that has outgrown a message, so it
 * can fail, and then the engine is spoiled. */
fm_outcome fm_stream_checkpoint(fm_engine *engine);
