/* One thread's loop: a member of the group, a reader, an engine and an outbox. Its parts share this state.
 * A part that fails leaves the cause in `error` and returns false to the top, where it is waited out or ends
 * the loop. */
#pragma once

#include "worker/formats/codecs.h"
#include "worker/kafka/loop/stall.h"
#include "worker/kafka/membership.h"
#include "worker/kafka/offset_note.h"
#include "worker/kafka/outbox.h"
#include "worker/kafka/reader.h"
#include "worker/kafka/service.h"
#include "worker/monitor/backoff.h"

/* What the loops share. */
typedef struct {
    fm_service_settings settings;
    fm_cluster *cluster;
    fm_codec_source *codecs;
    rd_kafka_topic_partition_list_t *input_ends; /* At the start, with --until-end. */
    char input_digest[FM_RULE_DIGEST_BYTES];     /* With --instance-id. */
    fm_stall stall;                              /* Before the loops started. */

    pthread_mutex_t lock; /* For the two below. */
    rd_kafka_topic_partition_list_t
        *recorded; /* The partitions that this worker has made a sound start on. */
    bool writes_no_commit_records;
} fm_service;

typedef enum {
    FM_PARTITION_ASSIGNED,
    FM_PARTITION_LEADERLESS,
    FM_PARTITION_RESTORING,
    FM_PARTITION_ACTIVE
} fm_partition_state;

/* As an offset: the closing of groups that are due. */
enum { FM_CLOSING = -1 };

typedef struct {
    const char *topic;
    int32_t number;
    char number_text[12];
    bool is_input; /* Or of the repartition topic. */
    int64_t stop_at;
    int64_t skips_unreadable_before;
    bool is_truncated, is_recorded;
    bool has_no_leader; /* When it was last surveyed. */
    fm_stall stall;
    /* A step that has outlasted transactions. */
    bool has_heavy_step;
    int64_t heavy_offset;
    int heavy_strikes;
    int64_t
        waiting_offset; /* Plus one: a message that waited for the registry after it had changed a group. */

    /* A recovery starts these anew. */
    fm_partition_state state;
    fm_lane *lane; /* Only with a merge across messages. */
    fm_cursor *cursor;
    int64_t start, committed; /* The second is negative if the group has none. */
    fm_offset_note note;      /* As committed. */
    int32_t leader_epoch;     /* Likewise. */
    bool has_accepted_loss;   /* And has not committed since. */
    /* It ended at `end` at `end_as_of_ms`, which is FM_NO_TIME once its clock has been told. */
    int64_t end, end_as_of_ms;
    bool needs_tick;
} fm_partition;

/* One call of the engine: a message, or the closing of some groups. */
typedef struct {
    fm_partition *partition;
    int64_t offset; /* Or FM_CLOSING. */
    int64_t began_ms, groups_before, bytes_before;
    int64_t records, bytes, took_ms;
} fm_work;

typedef struct {
    int64_t began_ms, commit_began_ms;
    fm_partition *heavy_partition; /* Whose heavy step it holds. */
    int64_t commit_at_ms;          /* 0 while there is nothing to commit. */
    int64_t soonest_ms;            /* When to commit if the input runs dry. */
    int64_t records;               /* Messages taken and groups closed. */
    fm_work slowest, largest;
} fm_transaction;

typedef enum { FM_AWAIT_INPUT, FM_AWAIT_HAND_OVERS, FM_AWAIT_CLOSING } fm_ending_phase;

typedef struct {
    fm_ending_phase phase;
    bool has_told_clocks;
    int64_t waiting_since_ms, ask_at_ms;
    rd_kafka_topic_partition_list_t *hand_over_ends;
} fm_ending;

typedef struct {
    fm_service *service;
    fm_cluster *cluster;
    const fm_pipeline *pipeline;
    size_t index;
    fm_buffer id;

    fm_membership *membership;
    fm_fetcher *fetcher;
    fm_reader *reader, *state_reader;
    fm_codecs *codecs;
    fm_outbox *outbox;
    fm_engine *engine; /* NULL until the outbox is connected. */

    FM_VECTOR(fm_partition *) partitions;
    bool has_assignment, restores_singly;
    int64_t restore_began_ms;
    int64_t doubted_since_ms; /* A loss that is not yet believed. */
    double published_groups, published_remaining;

    fm_transaction transaction;
    int64_t committed_at_ms, commit_took_ms;
    int64_t max_records, max_bytes; /* Of a transaction. */
    fm_error give_up_cause;
    fm_stall stall;
    int64_t survey_at_ms, inputs_at_ms, mark_at_ms, trim_at_ms, record_at_ms, activate_at_ms;
    fm_ending ending;

    fm_error error;
    fm_backoff outage, survey_outage;
    int64_t pause_until_ms;
    fm_error verdict; /* Why it fails, once it does. */
    bool is_redoing;  /* It has its verdict, and is doing again what came before it. */
    bool is_finished;
} fm_loop;

/* loop.c. False after it has logged why it failed. */
bool fm_loop_run(fm_service *service, size_t index);
/* Acts on `error`. */
void fm_loop_set_back(fm_loop *loop);

/* assignment.c */
fm_membership_listener fm_assignment_listener(fm_loop *loop);
/* Whether all are, but for those that wait for a leader. */
bool fm_assignment_is_active(const fm_loop *loop);
/* The partitions in that state, in order. */
rd_kafka_topic_partition_list_t *fm_assignment_list(const fm_loop *loop, fm_partition_state state);
fm_partition *fm_assignment_find(const fm_loop *loop, const rd_kafka_topic_partition_t *name);
/* The one way back: forgets all since the last commit, the engine and the producer too. */
void fm_assignment_rewind(fm_loop *loop);
void fm_assignment_drop(fm_loop *loop);
void fm_assignment_publish(fm_loop *loop);

/* activation.c: finds where assigned partitions start and restores their groups. Call until all are active.
 */
bool fm_activation_step(fm_loop *loop);
/* loss.c: what is stored may be gone. */
/* For a loss that `error` describes: an outage at first, since a former leader can give stale answers; then
 * the end of the loop. True if the user has accepted it. */
bool fm_loss_settle(fm_loop *loop, fm_partition *partition);
bool fm_loss_is_accepted(const fm_loop *loop, const fm_partition *partition);
/* Fails, as above, if a partition has no offset and once had one. */
bool fm_loss_check_offsets(fm_loop *loop, const rd_kafka_topic_partition_list_t *committed);
/* Writes the commit records that are due. Call it outside a transaction. */
void fm_loss_record_offsets(fm_loop *loop);

/* latest.c: for start_from: latest. Gives offsets to topics that have none; false if one is still without. */
bool fm_latest_settle(fm_loop *loop, rd_kafka_topic_partition_list_t *committed, bool *is_settled);

/* transaction.c */
/* Call after anything that may need a commit. */
void fm_transaction_touch(fm_loop *loop, int64_t now_ms);
bool fm_transaction_has_work(const fm_loop *loop);
/* Does nothing without work. Rewinds if it fails. */
bool fm_transaction_commit(fm_loop *loop);
/* Calls the engine, which closes some of the partition's groups, until it is done. */
bool fm_transaction_close_groups(fm_loop *loop, fm_partition *partition, bool closes_all);
/* Acts on what the engine returned. After FM_AGAIN it commits if that is due. */
bool fm_transaction_follow(fm_loop *loop, fm_outcome outcome);

/* pacing.c: keeps transactions small enough to commit in time. */
/* Call these around each call of the engine. The second may make the commit due. */
fm_work fm_pacing_begin(fm_loop *loop, fm_partition *partition, int64_t offset);
void fm_pacing_end(fm_loop *loop, fm_work work, int64_t now_ms);
/* The cause for its letter, if this message has outlasted too many transactions. Otherwise NULL. */
const fm_error *fm_pacing_gives_up(fm_loop *loop, const fm_partition *partition, int64_t offset);
/* Call after a commit, before the transaction is forgotten. */
void fm_pacing_learn(fm_loop *loop, bool is_committed, int64_t bytes);

/* feeding.c: gives the engine messages for a short while. */
bool fm_feeding_round(fm_loop *loop);

/* clocks.c: what goes by time. The first asks the brokers, so call it outside a transaction. */
bool fm_clocks_survey(fm_loop *loop);
bool fm_clocks_tick(fm_loop *loop);
/* Forgets times that a host with a wrong clock has stored. */
void fm_clocks_correct(fm_loop *loop, fm_partition *partition);

/* ending.c: for --until-end. */
int64_t fm_ending_of(const fm_loop *loop, const fm_partition *partition);
bool fm_ending_step(fm_loop *loop);
