/* What the engine's files share. A function that returns false has set `halt`: the message is over. */
#pragma once

#include "core/engine/effects.h"
#include "core/engine/lane.h"
#include "core/state/stored.h"

#define FM_MERGE_COUNT_HEADER "flatmill.merge.count"
#define FM_MERGE_CLOSED_BY_HEADER "flatmill.merge.closed_by"

/* As a stage's index: reading. The output is at stage_count. */
#define FM_AT_INPUT SIZE_MAX

typedef enum { FM_HALT_NONE, FM_HALT_LIMIT, FM_HALT_WAIT, FM_HALT_STOP } fm_halt;

/* What one message has used of its limits. */
typedef struct {
    int64_t records, bytes, backtracked;
} fm_usage;

struct fm_engine {
    const fm_pipeline *pipeline;
    fm_decoder decoder;
    fm_encoder encoder;
    fm_sink sink;
    fm_type_pool *types;
    bool merges_within_messages;

    /* The message in hand. */
    const fm_message *input;
    fm_arena arena;
    fm_buffer scratch;
    fm_effects effects;
    fm_usage used;
    fm_halt halt;
    size_t halt_stage;
    fm_error error;
    bool spoiled;
    fm_lane *message_lane; /* For each merge with `scope: message` in turn. */

    /* The merge across messages. */
    const fm_merge *merge;
    size_t merge_stage;
    FM_VECTOR(fm_lane *) lanes;
    fm_table lanes_by_name; /* Without a stream. */
    size_t finite_memory;   /* Likewise: what the lanes hold together. */
    struct fm_stream *stream;
};

typedef struct fm_stream {
    fm_stream_settings settings;
    char rule_digest[FM_RULE_DIGEST_BYTES], inputs_digest[FM_RULE_DIGEST_BYTES];
    fm_stream_step step;
    const fm_error *gives_up_result; /* Of the group that is being closed. */
    int64_t now_ms;                  /* Of the message in hand. */
    fm_lane *lane;                   /* Of the message in hand. */
    int64_t member_clock_ms;         /* Likewise. */
    fm_open_groups due;              /* Closed in slices, from `next_due` on. */
    size_t next_due;
    bool may_exceed_memory;
    int32_t *partition_counts;
    int64_t counts_as_of_ms;
} fm_stream;

/* chain.c */

fm_str fm_stage_name(const fm_engine *engine, size_t stage);
fm_scope fm_engine_scope(fm_engine *engine, const fm_value *record, const fm_message *message);
/* Takes a record through the stages from `stage` on, and the output. */
bool fm_chain_run(fm_engine *engine, size_t stage, const fm_value *record, fm_passage passage);
/* Counts a record that has come to an end against the message's limits. */
bool fm_chain_count(fm_engine *engine, size_t stage, size_t bytes);
bool fm_chain_discard(fm_engine *engine, size_t stage, const char *reason);

/* failure.c */

/* Deals with the engine's error as `policy` says. `record` may be NULL if the passage is whole. */
bool fm_failure_handle(fm_engine *engine, size_t stage, fm_on_error policy, const fm_value *record,
                       fm_passage passage);
/* The same for limit_exceeded, once the message's other effects are gone. */
bool fm_failure_settle(fm_engine *engine, size_t stage, fm_on_error policy, const fm_value *record,
                       fm_passage passage);

/* output.c */

bool fm_output_record(fm_engine *engine, const fm_value *record, fm_passage passage);
bool fm_output_tombstone(fm_engine *engine, fm_passage passage);

/* unit.c */

/* What the limits hold for: an input message, or a result of the merge across messages. */
typedef struct {
    fm_effects_mark start;
    /* Its letter, if it goes past a limit: this record for this stage or, if NULL, the original. */
    const fm_value *record;
    size_t stage;
    const fm_message *message;
} fm_unit;

fm_unit fm_unit_begin(fm_engine *engine, size_t stage, const fm_value *record, const fm_message *message);
/* Runs the merges within the message; past a limit, replaces its effects with a letter. */
bool fm_unit_end(fm_engine *engine, const fm_unit *unit);
/* Delivers the effects unless the engine has halted, and makes it ready for the next message. */
fm_outcome fm_engine_conclude(fm_engine *engine);

/* merging.c */

typedef enum {
    FM_CLOSED_COMPLETE,
    FM_CLOSED_KEY_CHANGE,
    FM_CLOSED_END,
    FM_CLOSED_MAX_AGE,
    FM_CLOSED_IDLE,
    FM_CLOSED_SIZE,
    FM_CLOSED_MEMORY
} fm_closed_by;

/* Checks a record and leaves it among the effects, or hands it over. */
bool fm_merge_enter(fm_engine *engine, size_t stage, const fm_value *record, fm_passage passage,
                    int64_t earlier_count);
/* Both take the members that wait among the effects from `first` on. */
bool fm_merge_within_message(fm_engine *engine, size_t first);
bool fm_merge_across_messages(fm_engine *engine, size_t first);
/* Sends the group's result on and removes it. After a halt it is still open. */
bool fm_merge_close(fm_engine *engine, fm_open_group *group, fm_closed_by closed_by, const fm_message *last);

/* stream.c */

/* Whether a stored time can be true: a host whose clock was ahead may have written it. */
bool fm_stream_is_plausible(int64_t time_ms, int64_t now_ms);
/* If the caller has given up on the work in hand, halts as at a limit. */
bool fm_stream_gives_up(fm_engine *engine, const fm_error *cause);
/* Sets the deadline from the group's times. */
void fm_stream_schedule(const fm_engine *engine, fm_open_group *group);

/* hand_over.c */

bool fm_hand_over_send(fm_engine *engine, const fm_member *member);
/* Takes a hand-over or a mark from the message in hand, and tells whether it was a mark. */
bool fm_hand_over_receive(fm_engine *engine, fm_lane *lane);
/* The lowest clock of the input partitions; FM_NO_TIME while one has not been heard from. */
int64_t fm_hand_over_clock(fm_engine *engine, const fm_lane *lane);

/* state.c */

/* Whether the group could still be stored with this member. If so, its size bound includes the member. */
bool fm_state_has_room(fm_engine *engine, fm_open_group *group, const fm_member *member);
/* What a member may add to a stored group. */
size_t fm_state_growth(const fm_member *member);
