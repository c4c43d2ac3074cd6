/* Lanes and their clocks, and closing groups by time or for memory. */
#include "core/engine/internal.h"

/* Closing stops after this many groups, or this much of their memory, so that the caller can commit. */
enum { SLICE_GROUPS = 1000, SLICE_BYTES = 8 << 20 };
/* Hosts' clocks differ by less than this. */
enum { MAX_CLOCK_SKEW_MS = 10 * 60 * 1000 };

void fm_stream_start(fm_engine *engine, const fm_stream_settings *settings) {
    assert(engine->merge && !engine->stream);
    fm_stream *stream = engine->stream = FM_NEW(fm_stream);
    stream->settings = *settings;
    fm_rule_digest(engine->merge->rule, stream->rule_digest);
    fm_inputs_digest(engine->pipeline->input.topics.items, engine->pipeline->input.topics.count,
                     stream->inputs_digest);
    stream->partition_counts = fm_alloc_zeroed(engine->pipeline->input.topics.count + 1, sizeof(int32_t));
    stream->counts_as_of_ms = FM_NO_TIME;
}

void fm_stream_set_inputs(fm_engine *engine, const int32_t *partition_counts, int64_t as_of_ms) {
    memcpy(engine->stream->partition_counts, partition_counts,
           engine->pipeline->input.topics.count * sizeof *partition_counts);
    engine->stream->counts_as_of_ms = as_of_ms;
}

fm_lane *fm_stream_open_lane(fm_engine *engine, fm_str topic, int32_t partition, int64_t clock_ms) {
    fm_lane *lane = fm_alloc_zeroed(1, sizeof *lane + topic.length);
    bool spans_all = engine->merge->scope == FM_SCOPE_ALL;
    lane->stage = engine->merge_stage;
    lane->topic = (fm_str){memcpy(lane + 1, topic.data, topic.length), topic.length};
    lane->partition = partition;
    lane->takes_hand_overs = spans_all && fm_str_equal(topic, engine->stream->settings.repartition_topic);
    lane->has_state = lane->restoring = !spans_all || lane->takes_hand_overs;
    lane->clock_ms = lane->committed_clock_ms = clock_ms;
    fm_lane_name(topic, partition, &engine->arena, &lane->name);
    fm_arena_reset(&engine->arena);
    FM_PUSH(engine->lanes, lane);
    return lane;
}

void fm_stream_drop_lane(fm_engine *engine, fm_lane *lane) {
    fm_stream *stream = engine->stream;
    if (stream->next_due < stream->due.count && stream->due.items[stream->next_due]->lane == lane)
        stream->due.count = stream->next_due = 0;
    for (size_t i = 0; i < engine->lanes.count; i++)
        if (engine->lanes.items[i] == lane)
            engine->lanes.items[i] = engine->lanes.items[--engine->lanes.count];
    fm_lane_destroy(lane);
}

static int64_t after(int64_t time_ms, int64_t duration_ms) {
    return duration_ms && time_ms < INT64_MAX - duration_ms ? time_ms + duration_ms : INT64_MAX;
}

void fm_stream_schedule(const fm_engine *engine, fm_open_group *group) {
    group->lane->latest_ms = FM_MAX(group->lane->latest_ms, group->latest_ms);
    int64_t aged_ms = after(group->first_ms, engine->merge->max_age_ms);
    int64_t idle_ms = after(group->latest_ms, engine->merge->idle_ms);
    fm_lane_set_deadline(group, FM_MIN(aged_ms, idle_ms));
}

bool fm_stream_is_plausible(int64_t time_ms, int64_t now_ms) {
    return time_ms <= now_ms || time_ms - MAX_CLOCK_SKEW_MS <= now_ms;
}

bool fm_stream_correct_clock(fm_engine *engine, fm_lane *lane, int64_t now_ms) {
    if (fm_stream_is_plausible(FM_MAX(lane->clock_ms, lane->latest_ms), now_ms)) return false;
    if (!fm_stream_is_plausible(lane->clock_ms, now_ms)) lane->clock_ms = FM_NO_TIME;
    lane->latest_ms = FM_NO_TIME;
    for (fm_open_group *group = lane->oldest; group; group = group->newer) {
        if (!fm_stream_is_plausible(group->latest_ms, now_ms)) {
            group->first_ms = FM_MIN(group->first_ms, now_ms);
            group->latest_ms = now_ms;
            fm_lane_note_change(group);
        }
        fm_stream_schedule(engine, group);
    }
    if (engine->stream->next_due < engine->stream->due.count &&
        engine->stream->due.items[engine->stream->next_due]->lane == lane)
        engine->stream->due.count = engine->stream->next_due = 0;
    return true;
}

void fm_stream_plan_step(fm_engine *engine, fm_stream_step step) {
    engine->stream->step = step;
}

bool fm_stream_gives_up(fm_engine *engine, const fm_error *cause) {
    if (!cause) return false;
    engine->error = *cause;
    engine->halt = FM_HALT_LIMIT;
    return true;
}

size_t fm_stream_memory(const fm_engine *engine) {
    size_t memory = 0;
    for (size_t i = 0; i < engine->lanes.count; i++)
        memory += engine->lanes.items[i]->memory;
    return memory;
}

/* The group that must make room, or NULL. */
static fm_open_group *group_over_memory(fm_engine *engine) {
    size_t memory = 0;
    fm_open_group *oldest = NULL;
    for (size_t i = 0; i < engine->lanes.count; i++) {
        const fm_lane *lane = engine->lanes.items[i];
        if (lane->restoring || !lane->oldest) continue;
        memory += lane->memory;
        if (!oldest || lane->oldest->first_ms < oldest->first_ms) oldest = lane->oldest;
    }
    engine->stream->may_exceed_memory = memory > engine->stream->settings.memory_bytes;
    return engine->stream->may_exceed_memory ? oldest : NULL;
}

typedef struct {
    size_t groups, bytes;
} slice;

static fm_outcome close_in_slice(fm_engine *engine, slice *done, fm_open_group *group,
                                 fm_closed_by closed_by) {
    size_t max_groups = engine->stream->step.max_groups;
    if (done->groups >= SLICE_GROUPS || (max_groups && done->groups >= max_groups) ||
        done->bytes >= SLICE_BYTES)
        return FM_AGAIN;
    done->groups++;
    done->bytes += group->memory;
    engine->stream->gives_up_result = engine->stream->step.give_up_group;
    fm_merge_close(engine, group, closed_by, group->last);
    engine->stream->gives_up_result = NULL;
    return fm_engine_conclude(engine);
}

/* The due groups are all of one lane, and nothing else touches a group until they are closed. */
static fm_outcome close_due(fm_engine *engine, slice *done) {
    fm_stream *stream = engine->stream;
    engine->spoiled = false;
    for (; stream->next_due < stream->due.count; stream->next_due++) {
        fm_open_group *group = stream->due.items[stream->next_due];
        bool is_aged = after(group->first_ms, engine->merge->max_age_ms) == group->deadline_ms;
        fm_outcome outcome =
            close_in_slice(engine, done, group, is_aged ? FM_CLOSED_MAX_AGE : FM_CLOSED_IDLE);
        if (outcome != FM_DONE) return outcome;
    }
    stream->due.count = stream->next_due = 0;
    return FM_DONE;
}

static fm_outcome settle(fm_engine *engine, fm_lane *lane, int64_t clock_ms, bool is_for_message) {
    assert(!lane->restoring);
    slice done = {0};
    fm_outcome outcome = close_due(engine, &done);
    if (outcome != FM_DONE) return outcome;
    lane->clock_ms = FM_MAX(lane->clock_ms, clock_ms);
    fm_lane_take_due(lane, lane->takes_hand_overs ? clock_ms : lane->clock_ms, &engine->stream->due);
    outcome = close_due(engine, &done);
    for (fm_open_group *group;
         outcome == FM_DONE && engine->stream->may_exceed_memory && (group = group_over_memory(engine));)
        outcome = close_in_slice(engine, &done, group, FM_CLOSED_MEMORY);
    return outcome == FM_DONE && is_for_message && done.groups ? FM_AGAIN : outcome;
}

static fm_outcome feed_hand_over(fm_engine *engine, fm_lane *lane, const fm_message *message) {
    fm_outcome outcome = settle(engine, lane, FM_NO_TIME, true);
    if (outcome != FM_DONE) return outcome;
    engine->input = message;
    bool is_mark = fm_hand_over_receive(engine, lane);
    outcome = fm_engine_conclude(engine);
    /* Taking a mark twice does no harm, so the call may be repeated from here. */
    return is_mark ? settle(engine, lane, fm_hand_over_clock(engine, lane), true) : outcome;
}

fm_outcome fm_stream_feed(fm_engine *engine, fm_lane *lane, const fm_message *message, int64_t now_ms) {
    engine->stream->lane = lane;
    engine->stream->now_ms = now_ms;
    if (lane->takes_hand_overs) return feed_hand_over(engine, lane, message);
    bool moves_clock = message->timestamp_ms >= 0 && message->timestamp_ms <= now_ms;
    fm_outcome outcome = settle(engine, lane, moves_clock ? message->timestamp_ms : FM_NO_TIME, true);
    if (outcome != FM_DONE) return outcome;
    /* Until the lane has a clock, the latest time that a member can be of: so nothing expires early. */
    engine->stream->member_clock_ms = lane->clock_ms == FM_NO_TIME ? now_ms : lane->clock_ms;
    const fm_error *cause = engine->stream->step.give_up_message;
    return cause ? fm_engine_feed_failed(engine, message, cause) : fm_engine_feed(engine, message);
}

fm_outcome fm_stream_tick(fm_engine *engine, fm_lane *lane, int64_t at_end_ms) {
    return settle(engine, lane, lane->takes_hand_overs ? fm_hand_over_clock(engine, lane) : at_end_ms, false);
}

fm_outcome fm_stream_close(fm_engine *engine, fm_lane *lane) {
    slice done = {0};
    fm_outcome outcome = close_due(engine, &done);
    while (outcome == FM_DONE && lane->oldest)
        outcome = close_in_slice(engine, &done, lane->oldest, FM_CLOSED_END);
    return outcome;
}
