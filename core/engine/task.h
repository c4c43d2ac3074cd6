/* Runs a pipeline on an endless input. A task is one segment on one partition. In a stateful pipeline it has
 * a stream time and, if its segment has the stateful stage, a store.
 *
 * The caller writes all that comes out between two checkpoints in one transaction, with every task's offset.
 * If the transaction fails, or fm_tasks_need_restore says so, it drops all tasks and opens them again. */
#pragma once

#include "core/codec/codec.h"
#include "core/engine/sink.h"
#include "core/pipeline/pipeline.h"

/* One thread's tasks. They share a memory limit and a checkpoint. */
typedef struct fm_tasks fm_tasks;
typedef struct fm_task fm_task;

/* A pipeline without a stateful stage needs none of it. */
typedef struct {
    fm_str repartition_topic;
    int32_t repartition_partitions;
    size_t max_repartition_bytes, max_entry_bytes; /* For a key and its value together. */
    size_t max_memory_bytes;                       /* This thread's share of the pipeline's state_memory. */
} fm_tasks_settings;

/* Borrows the pipeline and the topic's name. */
fm_tasks *fm_tasks_new(const fm_pipeline *pipeline, fm_decoder decoder, fm_encoder encoder, fm_sink sink,
                       const fm_tasks_settings *settings);
/* Drops the tasks that are left. */
void fm_tasks_destroy(fm_tasks *tasks);

/* The topic decides the segment. `stream_time_ms` is the task's at the last commit, or FM_NO_TIME. A task
 * with a store must be restored before it is fed. */
fm_task *fm_task_open(fm_tasks *tasks, fm_str topic, int32_t partition, int64_t stream_time_ms);
/* Forgets the task and its store. Nothing comes out. */
void fm_task_drop(fm_task *task);

bool fm_task_has_store(const fm_task *task);
size_t fm_task_entry_count(const fm_task *task);
/* Counts its checkpoints, so that a restore can tell whether it reached the last. 0 if that is unknown. */
int64_t fm_task_checkpoint_count(const fm_task *task);
int64_t fm_task_stream_time(const fm_task *task);
/* Forgets the task's times that lie far ahead of the wall clock, and tells whether there were any. */
bool fm_task_correct_times(fm_task *task, int64_t now_ms);

/* Takes the records of that partition of the state topic in order, and skips those of other tasks. */
void fm_task_restore(fm_task *task, fm_str key, fm_str value);
/* False if entries remain that this pipeline cannot go on with. */
bool fm_task_end_restore(fm_task *task, fm_error *error);

/* How the calls below go about their work, for a caller whose transactions time out. {0} is the usual way. */
typedef struct {
    size_t max_entries; /* To close in one call. */
    /* If set, the message, or the result of an entry that closes, becomes a letter with this cause. */
    const fm_error *give_up_message, *give_up_entry;
    /* An unreadable value of the repartition topic becomes a letter. Otherwise the outcome is FM_STOPPED. */
    bool skips_unreadable;
} fm_tasks_plan;

void fm_tasks_set_plan(fm_tasks *tasks, fm_tasks_plan plan);

/* Each of these first closes the entries that are due, and their results come out whatever the outcome. */

/* The partition's next message. A call that closed entries gives FM_AGAIN. */
fm_outcome fm_task_feed(fm_task *task, const fm_message *message, int64_t now_ms);
/* The task has been fed all that its partition held at `at_end_ms`. FM_NO_TIME only closes what is due. */
fm_outcome fm_task_tick(fm_task *task, int64_t at_end_ms);
/* Closes all of the task's entries, as if its input had ended. */
fm_outcome fm_task_close_entries(fm_task *task);

/* If the pipeline repartitions: how many partitions each of input.topics had at `as_of_ms`. No entry expires
 * on a later time than that, since a partition may have been added. */
void fm_tasks_set_inputs(fm_tasks *tasks, const int32_t *partition_counts, int64_t as_of_ms);
/* If the pipeline repartitions, about once a second: sends the stream times of the input's tasks. */
void fm_tasks_send_watermarks(fm_tasks *tasks);

/* The bytes that the stores take, restored or not. */
size_t fm_tasks_memory(const fm_tasks *tasks);
/* Whether a checkpoint would write anything. */
bool fm_tasks_have_changes(const fm_tasks *tasks);
/* Writes the entries that changed, last before a commit. It closes one that has outgrown a message, so it
 * can fail. */
fm_outcome fm_tasks_checkpoint(fm_tasks *tasks);

/* Why the last call gave FM_WAIT or FM_STOPPED. */
const fm_error *fm_tasks_error(const fm_tasks *tasks);
/* Whether that call had already changed a store, which then no longer matches what came out. */
bool fm_tasks_need_restore(const fm_tasks *tasks);
