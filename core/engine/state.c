/* Open groups in the state topic. A group's key is ["topic",partition,[key]], and its lane's summary is
 * under ["topic",partition]. */
#include "core/codec/json/json.h"
#include "core/engine/internal.h"

/* More than a stored group's own fields take, and than a reducer's or a sort key's. */
enum { ENVELOPE_BYTES = 512, MEMBER_BYTES = 64 };

static fm_str state_key(fm_arena *arena, const fm_lane *lane, fm_str group_key) {
    size_t length = lane->name.length;
    char *key = fm_arena_enlarge(arena, lane->name.data, length, length + group_key.length + 2);
    if (group_key.data) {
        key[length++] = ',';
        memcpy(key + length, group_key.data, group_key.length);
        length += group_key.length;
    }
    key[length++] = ']';
    return (fm_str){key, length};
}

/* Leaves the value in the engine's scratch, and returns its size with the key's. */
static size_t write_group(fm_engine *engine, const fm_open_group *group, const fm_group *members,
                          const fm_message *last) {
    fm_arena *arena = &engine->arena;
    fm_map_builder object = fm_stored_start(arena);
    fm_map_builder_add(&object, FM_STR("rule"), fm_string(fm_str_of(engine->stream->rule_digest)));
    fm_stored_add_number(&object, "sequence", group->sequence);
    fm_stored_add_number(&object, "first", group->first_ms);
    fm_stored_add_number(&object, "latest", group->latest_ms);
    fm_map_builder_add(&object, FM_STR("message"), fm_stored_message(arena, last));
    fm_stored_add_tree(&object, "group", fm_group_save(members, engine->merge, arena), engine->types,
                       &engine->scratch);
    fm_value stored = fm_map_builder_finish(&object);
    engine->scratch.length = 0;
    fm_json_write(&stored, &engine->scratch);
    return group->lane->name.length + group->key_length + 2 + engine->scratch.length;
}

size_t fm_state_growth(const fm_member *member) {
    return member->size + MEMBER_BYTES;
}

/* Tries the member on a copy, since it may only overwrite what is there. */
static size_t size_with(fm_engine *engine, const fm_open_group *group, const fm_member *member) {
    fm_arena_mark mark = fm_arena_save(&engine->arena);
    fm_scope scope = fm_engine_scope(engine, &member->record, member->passage.message);
    fm_value saved = fm_group_save(group->members, engine->merge, &engine->arena);
    fm_group *trial = fm_group_load(engine->merge, &engine->arena, &saved, &engine->error);
    assert(trial);
    bool added = fm_group_add(trial, engine->merge, &scope, &(bool){false});
    size_t size = write_group(engine, group, trial, added ? scope.message : group->last);
    fm_group_destroy(trial);
    fm_arena_rewind(&engine->arena, mark);
    return size;
}

bool fm_state_has_room(fm_engine *engine, fm_open_group *group, const fm_member *member) {
    size_t most = engine->stream->settings.group_bytes;
    size_t bound = group->stored_size_bound + fm_state_growth(member);
    if (bound + member->key.length + fm_message_size(member->passage.message) + ENVELOPE_BYTES > most) {
        bound = size_with(engine, group, member);
        /* The margin keeps a group near the limit from being measured again for every member. */
        if (bound > most - most / 8) return false;
    }
    group->stored_size_bound = bound;
    return true;
}

static bool has_changes(const fm_lane *lane) {
    return lane->changed.count || lane->closed_keys.length;
}

bool fm_stream_has_changes(const fm_engine *engine) {
    for (size_t i = 0; i < engine->lanes.count; i++)
        if (has_changes(engine->lanes.items[i])) return true;
    return false;
}

static void put(fm_engine *engine, const fm_lane *lane, fm_str group_key, fm_str value) {
    const fm_stream_settings *settings = &engine->stream->settings;
    settings->state(settings->context, lane->partition, state_key(&engine->arena, lane, group_key), value);
    fm_arena_reset(&engine->arena);
}

static void put_tombstones(fm_engine *engine, fm_lane *lane) {
    for (size_t at = 0; at < lane->closed_keys.length;) {
        fm_str key = fm_str_of(lane->closed_keys.data + at);
        put(engine, lane, key, (fm_str){0});
        at += key.length + 1;
    }
    fm_buffer_reset(&lane->closed_keys);
}

static void put_summary(fm_engine *engine, const fm_lane *lane) {
    fm_map_builder object = fm_stored_start(&engine->arena);
    fm_map_builder_add(&object, FM_STR("rule"), fm_string(engine->merge->rule));
    fm_stored_add_number(&object, "clock", lane->clock_ms);
    fm_stored_add_number(&object, "open_groups", (int64_t)lane->groups.count);
    fm_stored_add_number(&object, "repartition_partitions",
                         lane->takes_hand_overs ? engine->stream->settings.repartition_partitions : 0);
    if (!lane->takes_hand_overs)
        fm_map_builder_add(&object, FM_STR("inputs"), fm_string(fm_str_of(engine->stream->inputs_digest)));
    fm_value summary = fm_map_builder_finish(&object);
    put(engine, lane, (fm_str){0}, fm_json_text(&engine->arena, &summary));
}

static void forget_due(fm_stream *stream, const fm_open_group *group) {
    for (size_t i = stream->next_due; i < stream->due.count; i++) {
        if (stream->due.items[i] != group) continue;
        memmove(&stream->due.items[i], &stream->due.items[i + 1],
                (--stream->due.count - i) * sizeof *stream->due.items);
        return;
    }
}

static fm_outcome checkpoint_lane(fm_engine *engine, fm_lane *lane) {
    /* First, since a key may have closed and opened again. */
    put_tombstones(engine, lane);
    while (lane->changed.count) {
        fm_open_group *group = lane->changed.items[lane->changed.count - 1];
        size_t size = write_group(engine, group, group->members, group->last);
        if (size <= engine->stream->settings.group_bytes) {
            put(engine, lane, fm_open_group_key(group), fm_buffer_text(&engine->scratch));
            group->stored = true;
            group->stored_size_bound = size;
            group->change_slot = 0;
            lane->changed.count--;
            continue;
        }
        if (!group->deadline_slot) forget_due(engine->stream, group);
        fm_merge_close(engine, group, FM_CLOSED_SIZE, group->last);
        engine->spoiled = true;
        fm_outcome outcome = fm_engine_conclude(engine);
        if (outcome != FM_DONE) return outcome;
    }
    put_tombstones(engine, lane);
    put_summary(engine, lane);
    return FM_DONE;
}

fm_outcome fm_stream_checkpoint(fm_engine *engine) {
    fm_outcome outcome = FM_DONE;
    for (size_t i = 0; i < engine->lanes.count && outcome == FM_DONE; i++)
        if (has_changes(engine->lanes.items[i])) outcome = checkpoint_lane(engine, engine->lanes.items[i]);
    return outcome;
}

static bool read_group(fm_engine *engine, fm_open_group *group, fm_str value, fm_error *error) {
    fm_arena *arena = &engine->arena;
    fm_value object, saved;
    fm_message last;
    fm_str rule;
    int64_t sequence;
    if (!fm_stored_read(arena, value, &object, error)) return false;
    if (fm_stored_read_text(&object, "rule", &rule) &&
        !fm_str_equal(rule, fm_str_of(engine->stream->rule_digest)))
        return fm_fail(error, FM_E_FATAL, "it was opened under another group_by, scan, scope or strategy. %s",
                       FM_OTHER_RULE_ADVICE);
    if (!fm_stored_read_number(&object, "sequence", &sequence) || sequence < 0 || sequence > INT64_MAX / 2 ||
        !fm_stored_read_number(&object, "first", &group->first_ms) ||
        !fm_stored_read_number(&object, "latest", &group->latest_ms) ||
        !fm_stored_read_message(arena, fm_map_get(&object, FM_STR("message")), &last) ||
        !fm_stored_read_tree(arena, &object, "group", engine->types, &saved))
        return fm_fail(error, FM_E_FATAL, "it lacks a part");
    if (!(group->members = fm_group_load(engine->merge, arena, &saved, error))) return false;
    group->sequence = sequence;
    group->stored_size_bound = value.length;
    fm_lane_update(group, &last);
    return true;
}

static void restore_group(fm_engine *engine, fm_lane *lane, fm_str key, fm_str value) {
    fm_open_group *group = fm_table_get(&lane->groups, key);
    if (group) fm_lane_remove(group);
    if (!value.data || memchr(key.data, '\0', key.length)) return;
    group = fm_lane_open(lane, key, NULL);
    group->stored = true;
    /* One that cannot be read is kept without members, since a tombstone may follow. */
    if (read_group(engine, group, value, &engine->error)) return;
    if (!lane->unreadable) lane->unreadable = FM_NEW(fm_error);
    *lane->unreadable = engine->error;
}

static void restore_summary(fm_engine *engine, fm_lane *lane, fm_str value) {
    fm_lane_summary summary;
    free(lane->unreadable_summary);
    lane->unreadable_summary = NULL;
    if (!value.data) return;
    if (fm_lane_summary_read(&engine->arena, value, &summary, &engine->error))
        lane->clock_ms = FM_MAX(lane->committed_clock_ms, summary.clock_ms);
    else
        *(lane->unreadable_summary = FM_NEW(fm_error)) = engine->error;
}

void fm_stream_restore(fm_engine *engine, fm_lane *lane, fm_str key, fm_str value) {
    fm_str name = fm_buffer_text(&lane->name);
    if (key.length <= name.length || !fm_str_starts_with(key, name)) return;
    fm_str rest = {key.data + name.length, key.length - name.length};
    if (rest.data[0] == ',' && rest.length > 2)
        restore_group(engine, lane, (fm_str){rest.data + 1, rest.length - 2}, value);
    else if (rest.data[0] == ']')
        restore_summary(engine, lane, value);
    fm_arena_reset(&engine->arena);
}

bool fm_stream_restored(fm_engine *engine, fm_lane *lane, fm_error *error) {
    if (lane->unreadable_summary)
        return fm_fail(error, FM_E_FATAL, "cannot restore the summary of %.*s partition %d: %s",
                       FM_STR_ARG(lane->topic), lane->partition, lane->unreadable_summary->message);
    fm_lane_sort(lane);
    for (fm_open_group *group = lane->oldest; group; group = group->newer) {
        if (!group->members)
            return fm_fail(error, FM_E_FATAL, "cannot restore a group of %.*s partition %d: %s",
                           FM_STR_ARG(lane->topic), lane->partition, lane->unreadable->message);
        fm_stream_schedule(engine, group);
    }
    lane->restoring = false;
    engine->stream->may_exceed_memory = true;
    return true;
}
