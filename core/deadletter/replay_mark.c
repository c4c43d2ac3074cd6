#include "core/deadletter/replay_mark.h"

#include "core/codec/json/json.h"
#include "core/state/stored.h"

enum { TOPIC, PARTITION, OFFSET, TIMESTAMP, KEY_ITEMS };

fm_str fm_replay_mark_key(fm_arena *arena, const fm_message *message) {
    fm_value items[KEY_ITEMS] = {[TOPIC] = fm_string(message->origin.source),
                                 [PARTITION] = fm_integer(arena, message->origin.partition),
                                 [OFFSET] = fm_integer(arena, message->origin.offset),
                                 [TIMESTAMP] = fm_integer(arena, message->timestamp_ms)};
    fm_value key = fm_list(items, KEY_ITEMS);
    return fm_json_text(arena, &key);
}

fm_str fm_replay_mark_value(fm_arena *arena, int64_t now_ms) {
    fm_map_builder object = fm_stored_start(arena);
    fm_stored_add_number(&object, "replayed_at", now_ms);
    fm_value value = fm_map_builder_finish(&object);
    return fm_json_text(arena, &value);
}

bool fm_replay_mark_place(fm_arena *arena, fm_str key, fm_origin *place) {
    fm_value list;
    fm_error error;
    int64_t partition, offset;
    if (!key.length || !fm_json_read(arena, key, 1, &list, &error) || list.kind != FM_LIST ||
        list.length != KEY_ITEMS || list.items[TOPIC].kind != FM_STRING ||
        !fm_stored_number(&list.items[PARTITION], &partition) || partition < 0 || partition > INT32_MAX ||
        !fm_stored_number(&list.items[OFFSET], &offset))
        return false;
    *place = (fm_origin){fm_text(&list.items[TOPIC]), (int32_t)partition, offset};
    return true;
}

bool fm_replay_mark_check(fm_arena *arena, fm_str value, fm_error *error) {
    fm_value object;
    return fm_stored_read(arena, value, &object, error) || error->code != FM_E_FATAL;
}
