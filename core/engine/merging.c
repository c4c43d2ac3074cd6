/* Puts records into groups, and sends closed groups down the rest of the chain. */
#include "core/codec/json/json.h"
#include "core/engine/internal.h"

#include <inttypes.h>

static const char *const CLOSED_BY[] = {"complete", "key_change", "end", "max_age", "idle", "size", "memory"};

static const fm_merge *merge_at(const fm_engine *engine, size_t stage) {
    return engine->pipeline->stages[stage].config;
}

static bool fail(fm_engine *engine, size_t stage, const fm_value *record, fm_passage passage) {
    return fm_failure_handle(engine, stage, engine->pipeline->stages[stage].on_error, record, passage);
}

static bool check(fm_engine *engine, size_t stage, const fm_scope *scope, bool is_result, bool *passes) {
    int64_t depth = engine->pipeline->limits.depth;
    if (fm_value_deeper_than(scope->record, (size_t)depth))
        return fm_fail(scope->error, FM_E_LIMIT_EXCEEDED,
                       "the record is nested deeper than %" PRId64 "; raise limits.depth", depth);
    engine->scratch.length = 0;
    return (is_result ? fm_result_check : fm_member_check)(merge_at(engine, stage), scope, &engine->scratch,
                                                           passes);
}

bool fm_merge_enter(fm_engine *engine, size_t stage, const fm_value *record, fm_passage passage,
                    int64_t earlier_count) {
    fm_scope scope = fm_engine_scope(engine, record, passage.message);
    bool passes = false;
    if (!check(engine, stage, &scope, earlier_count > 0, &passes))
        return fail(engine, stage, record, passage);
    if (passes) return fm_chain_run(engine, stage + 1, record, passage);

    fm_arena *kept = &engine->effects.arena;
    fm_member *member = FM_ARENA_ARRAY(kept, fm_member, 1);
    *member = (fm_member){stage, *record,      passage, fm_arena_copy(kept, fm_buffer_text(&engine->scratch)),
                          0,     earlier_count};
    bool is_stored = engine->stream && stage == engine->merge_stage;
    if (is_stored && engine->merge->scope == FM_SCOPE_ALL && !engine->stream->lane->takes_hand_overs)
        return fm_hand_over_send(engine, member);
    if (is_stored || !passage.whole) member->size = fm_json_size(record);
    if (!fm_chain_count(engine, stage, member->size)) return false;
    if (!passage.whole) member->record = fm_value_copy(kept, record);
    FM_PUSH(engine->effects.list, (fm_effect){FM_EFFECT_MEMBER, .member = member});
    return true;
}

static const fm_message *result_message(fm_engine *engine, const fm_message *last, int64_t count,
                                        const char *closed_by) {
    fm_arena *kept = &engine->effects.arena;
    fm_message *message = fm_message_copy(fm_arena_alloc(kept, fm_message_size(last)), last);
    fm_value count_text = fm_integer(kept, count);
    fm_message_set_header(message, kept, FM_STR(FM_MERGE_COUNT_HEADER), fm_text(&count_text));
    fm_message_set_header(message, kept, FM_STR(FM_MERGE_CLOSED_BY_HEADER), fm_str_of(closed_by));
    return message;
}

static bool send_on(fm_engine *engine, size_t stage, const fm_value *record, const fm_message *message,
                    fm_closed_by closed_by) {
    const fm_merge *merge = merge_at(engine, stage);
    fm_passage passage = {message, false};
    if (closed_by == FM_CLOSED_COMPLETE || !merge->complete_when ||
        merge->on_incomplete == FM_INCOMPLETE_EMIT)
        return fm_chain_run(engine, stage + 1, record, passage);
    if (merge->on_incomplete == FM_INCOMPLETE_DISCARD)
        return fm_chain_discard(engine, stage, "incomplete_group");
    fm_error_set(&engine->error, FM_E_INCOMPLETE_GROUP, "the group closed by %s before %s held",
                 CLOSED_BY[closed_by], fm_expression_text(merge->complete_when));
    return fail(engine, stage, record, passage);
}

bool fm_merge_close(fm_engine *engine, fm_open_group *group, fm_closed_by closed_by, const fm_message *last) {
    size_t stage = group->lane->stage;
    const fm_merge *merge = merge_at(engine, stage);
    fm_arena_mark mark = fm_arena_save(&engine->arena);
    int64_t count = fm_group_count(group->members);
    fm_value record = fm_group_result(group->members, merge, &engine->arena);
    const fm_message *message = result_message(engine, last, count, CLOSED_BY[closed_by]);
    FM_PUSH(engine->effects.list, (fm_effect){FM_EFFECT_CLOSED, .counted = {fm_stage_name(engine, stage).data,
                                                                            CLOSED_BY[closed_by], count}});
    if (merge->scope == FM_SCOPE_MESSAGE) {
        send_on(engine, stage, &record, message, closed_by);
    } else {
        fm_unit unit = fm_unit_begin(engine, stage + 1, &record, message);
        if (!engine->stream || !fm_stream_gives_up(engine, engine->stream->gives_up_result))
            send_on(engine, stage, &record, message, closed_by);
        fm_unit_end(engine, &unit);
    }
    fm_arena_rewind(&engine->arena, mark);
    if (!engine->halt) fm_lane_remove(group);
    return !engine->halt;
}

/* Other members of its message may be in their groups by now, so one that fails there fails alone. */
static bool fail_member(fm_engine *engine, const fm_member *member) {
    if (merge_at(engine, member->stage)->scope == FM_SCOPE_MESSAGE)
        return fail(engine, member->stage, &member->record, member->passage);
    fm_unit unit = fm_unit_begin(engine, member->stage, member->passage.whole ? NULL : &member->record,
                                 member->passage.message);
    fail(engine, member->stage, &member->record, member->passage);
    return fm_unit_end(engine, &unit);
}

static bool fold(fm_group *members, const fm_merge *merge, const fm_member *member, const fm_scope *scope,
                 bool *complete) {
    return member->earlier_count ? fm_group_add_result(members, merge, scope, member->earlier_count, complete)
                                 : fm_group_add(members, merge, scope, complete);
}

static void note_time(fm_engine *engine, fm_open_group *group, bool is_new) {
    int64_t clock_ms = engine->stream->member_clock_ms;
    group->first_ms = is_new ? clock_ms : FM_MIN(group->first_ms, clock_ms);
    group->latest_ms = is_new ? clock_ms : FM_MAX(group->latest_ms, clock_ms);
    fm_stream_schedule(engine, group);
    fm_lane_note_change(group);
}

static bool add_member(fm_engine *engine, fm_lane *lane, const fm_member *member) {
    const fm_merge *merge = merge_at(engine, member->stage);
    fm_scope scope = fm_engine_scope(engine, &member->record, member->passage.message);
    fm_open_group *group = fm_table_get(&lane->groups, member->key);
    if (group && lane->has_state && !fm_state_has_room(engine, group, member)) {
        if (!fm_merge_close(engine, group, FM_CLOSED_SIZE, group->last)) return false;
        group = NULL;
    }
    bool is_new = !group, complete;
    fm_group *members = is_new ? fm_group_new(merge) : group->members;
    if (!fold(members, merge, member, &scope, &complete)) {
        if (is_new) fm_group_destroy(members);
        return fail_member(engine, member);
    }
    if (is_new) {
        group = fm_lane_open(lane, member->key, members);
        if (lane->has_state) group->stored_size_bound = fm_state_growth(member);
        if (merge->scan == FM_SCAN_LINEAR && group->older &&
            !fm_merge_close(engine, group->older, FM_CLOSED_KEY_CHANGE, group->older->last))
            return false;
    }
    if (complete) return fm_merge_close(engine, group, FM_CLOSED_COMPLETE, scope.message);
    fm_lane_update(group, scope.message);
    if (lane->has_state) note_time(engine, group, is_new);
    return true;
}

static bool add_and_rewind(fm_engine *engine, fm_lane *lane, const fm_member *member) {
    fm_arena_mark mark = fm_arena_save(&engine->arena);
    bool added = add_member(engine, lane, member);
    /* A whole record that failed and passed on may wait for a later merge. */
    if (!member->passage.whole) fm_arena_rewind(&engine->arena, mark);
    return added;
}

static const fm_member *member_at(const fm_engine *engine, size_t position, size_t stage) {
    const fm_effect *effect = &engine->effects.list.items[position];
    return effect->kind == FM_EFFECT_MEMBER && effect->member->stage == stage ? effect->member : NULL;
}

static bool merge_message_at(fm_engine *engine, size_t stage, size_t first) {
    fm_lane *lane = engine->message_lane;
    lane->stage = stage;
    for (size_t i = first, end = engine->effects.list.count; i < end; i++) {
        const fm_member *member = member_at(engine, i, stage);
        if (!member) continue;
        /* Its group is counted in its place. */
        engine->used.records--;
        engine->used.bytes -= (int64_t)member->size;
        if (!add_and_rewind(engine, lane, member)) return false;
    }
    while (lane->oldest)
        if (!fm_merge_close(engine, lane->oldest, FM_CLOSED_END, lane->oldest->last)) return false;
    return true;
}

bool fm_merge_within_message(fm_engine *engine, size_t first) {
    const fm_pipeline *pipeline = engine->pipeline;
    for (size_t i = 0; i < pipeline->stage_count && !engine->halt; i++) {
        if (pipeline->stages[i].type->apply || &pipeline->stages[i] == pipeline->stateful_merge) continue;
        merge_message_at(engine, i, first);
        fm_lane_clear(engine->message_lane);
    }
    return !engine->halt;
}

/* Files come one after another, but the dead letters of several partitions are replayed mixed. */
static fm_lane *finite_lane(fm_engine *engine, const fm_origin *origin) {
    bool is_own = engine->merge->scope == FM_SCOPE_PARTITION && origin->partition != FM_NO_PARTITION;
    engine->scratch.length = 0;
    if (is_own) fm_lane_name(origin->source, origin->partition, &engine->arena, &engine->scratch);
    fm_str name = fm_buffer_text(&engine->scratch);
    fm_lane *lane = fm_table_get(&engine->lanes_by_name, name);
    if (lane) return lane;
    lane = FM_NEW(fm_lane);
    lane->stage = engine->merge_stage;
    fm_buffer_add(&lane->name, name);
    fm_table_put(&engine->lanes_by_name, fm_buffer_text(&lane->name), lane);
    FM_PUSH(engine->lanes, lane);
    return lane;
}

static bool add_to_finite(fm_engine *engine, const fm_member *member) {
    fm_lane *lane = finite_lane(engine, &member->passage.message->origin);
    int64_t most = engine->pipeline->limits.merge_memory;
    engine->finite_memory -= lane->memory;
    bool added = add_and_rewind(engine, lane, member);
    engine->finite_memory += lane->memory;
    if (!added || engine->finite_memory <= (size_t)most) return added;
    engine->halt = FM_HALT_STOP;
    return fm_fail(&engine->error, FM_E_FATAL,
                   "the open groups of %s take more than %" PRId64 " bytes; raise limits.merge_memory, or "
                   "close groups sooner with complete_when or scan: linear",
                   fm_stage_name(engine, member->stage).data, most);
}

bool fm_merge_across_messages(fm_engine *engine, size_t first) {
    for (size_t i = first, end = engine->effects.list.count; i < end; i++) {
        const fm_member *member = member_at(engine, i, engine->merge_stage);
        if (!member) continue;
        engine->spoiled = true;
        if (engine->stream) engine->stream->may_exceed_memory = true;
        if (!(engine->stream ? add_and_rewind(engine, engine->stream->lane, member)
                             : add_to_finite(engine, member)))
            return false;
    }
    return true;
}
