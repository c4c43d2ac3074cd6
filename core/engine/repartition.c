#include "core/engine/repartition.h"

#include "core/codec/json/json.h"

void fm_repartition_write_record(fm_workspace *workspace, const fm_repartition_record *record,
                                 fm_buffer *out) {
    fm_stored_write_start(out);
    fm_stored_write_digest(out, FM_STR("rule"), record->rule_digest);
    fm_stored_write_number(out, FM_STR("clock"), record->time_ms);
    fm_stored_write_message(out, record->message, &workspace->arena);
    fm_stored_write_tree(out, FM_STR("record"), &record->record, workspace);
    fm_stored_write_end(out);
}

fm_str fm_repartition_write_watermarks(fm_arena *arena, const fm_watermark *watermarks, size_t count) {
    fm_value *items = FM_ARENA_ARRAY(arena, fm_value, count);
    for (size_t i = 0; i < count; i++) {
        fm_value *parts = FM_ARENA_ARRAY(arena, fm_value, 3);
        parts[0] = fm_string(watermarks[i].topic);
        parts[1] = fm_integer(arena, watermarks[i].partition);
        parts[2] = fm_integer(arena, watermarks[i].time_ms);
        items[i] = fm_list(parts, 3);
    }
    fm_map_builder object = fm_stored_start(arena);
    fm_map_builder_add(&object, FM_STR("clocks"), fm_list(items, count));
    fm_value envelope = fm_map_builder_finish(&object);
    return fm_json_text(arena, &envelope);
}

static bool read_watermark(const fm_value *item, fm_watermark *watermark) {
    int64_t partition;
    if (item->kind != FM_LIST || item->length != 3 || item->items[0].kind != FM_STRING ||
        !fm_stored_number(&item->items[1], &partition) ||
        !fm_stored_number(&item->items[2], &watermark->time_ms))
        return false;
    watermark->topic = fm_text(&item->items[0]);
    watermark->partition = (int32_t)partition;
    return true;
}

static bool read_watermarks(fm_arena *arena, const fm_value *list, fm_repartition_value *read) {
    if (!list || list->kind != FM_LIST) return false;
    fm_watermark *watermarks = FM_ARENA_ARRAY(arena, fm_watermark, list->length);
    for (size_t i = 0; i < list->length; i++)
        if (!read_watermark(&list->items[i], &watermarks[i])) return false;
    read->watermarks = watermarks;
    read->watermark_count = list->length;
    return true;
}

static bool read_record(fm_workspace *workspace, const fm_value *object, fm_repartition_record *record) {
    fm_message *message = FM_ARENA_ARRAY(&workspace->arena, fm_message, 1);
    record->message = message;
    return fm_stored_read_text(object, "rule", &record->rule_digest) &&
           fm_stored_read_number(object, "clock", &record->time_ms) &&
           fm_stored_read_message(&workspace->arena, fm_map_get(object, FM_STR("message")), message) &&
           fm_stored_read_tree(workspace, object, "record", &record->record);
}

bool fm_repartition_read(fm_workspace *workspace, fm_str value, fm_repartition_value *read, fm_error *error) {
    fm_value object;
    if (!fm_stored_read(&workspace->arena, value, &object, error)) return false;
    read->has_record = !read_watermarks(&workspace->arena, fm_map_get(&object, FM_STR("clocks")), read);
    return !read->has_record || read_record(workspace, &object, &read->record) ||
           fm_fail(error, FM_E_INVALID_JSON, "it lacks a part");
}

bool fm_repartition_rule(fm_arena *arena, fm_str value, fm_str *digest) {
    fm_value object;
    fm_error error;
    return fm_stored_read(arena, value, &object, &error) && fm_stored_read_text(&object, "rule", digest);
}
