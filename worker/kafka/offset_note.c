#include "worker/kafka/offset_note.h"

#include "core/engine/stored.h"

#include <inttypes.h>

void fm_offset_note_write(rd_kafka_topic_partition_t *offset, fm_offset_note note) {
    fm_buffer text = {0};
    fm_buffer_printf(&text, "{\"version\":%d,\"clock\":%" PRId64 ",\"open_groups\":%" PRId64 "}",
                     FM_STORED_VERSION, note.clock_ms, note.open_groups);
    /* The list frees it. */
    offset->metadata = text.data;
    offset->metadata_size = text.length;
}

fm_offset_note fm_offset_note_read(const rd_kafka_topic_partition_t *offset) {
    fm_offset_note note;
    fm_arena arena = {0};
    fm_value object;
    fm_error error;
    if (offset->offset < 0 ||
        !fm_stored_read(&arena, (fm_str){offset->metadata, offset->metadata_size}, &object, &error) ||
        !fm_stored_read_number(&object, "clock", &note.clock_ms) ||
        !fm_stored_read_number(&object, "open_groups", &note.open_groups))
        note = (fm_offset_note){FM_NO_TIME, FM_GROUPS_UNKNOWN};
    fm_arena_free(&arena);
    return note;
}
