#include "worker/kafka/offset_note.h"

#include "core/state/stored.h"

#include <inttypes.h>

void fm_offset_note_write(rd_kafka_topic_partition_t *offset, fm_offset_note note) {
    fm_buffer text = {0};
    fm_buffer_printf(&text, "{\"version\":%d,\"clock\":%" PRId64 ",\"open_groups\":%" PRId64 "}",
                     FM_STORED_VERSION, note.clock_ms, note.open_groups);
    /* The list frees it. */
    offset->metadata = text.data;
    offset->metadata_size = text.length;
}

/* Some clients add a NUL when they commit an offset again. */
static fm_str text_of(const rd_kafka_topic_partition_t *offset) {
    return (fm_str){offset->metadata,
                    offset->metadata ? strnlen(offset->metadata, offset->metadata_size) : 0};
}

fm_offset_note fm_offset_note_read(const rd_kafka_topic_partition_t *offset) {
    fm_offset_note note;
    fm_arena arena = {0};
    fm_value object;
    fm_error error;
    if (offset->offset < 0 || !fm_stored_read(&arena, text_of(offset), &object, &error) ||
        !fm_stored_read_number(&object, "clock", &note.clock_ms) ||
        !fm_stored_read_number(&object, "open_groups", &note.open_groups))
        note = (fm_offset_note){FM_NO_TIME, FM_GROUPS_UNKNOWN};
    fm_arena_free(&arena);
    return note;
}

bool fm_offset_note_check(const rd_kafka_topic_partition_t *offset, fm_error *error) {
    fm_arena arena = {0};
    fm_value object;
    bool is_later = offset->offset >= 0 && !fm_stored_read(&arena, text_of(offset), &object, error) &&
                    error->code == FM_E_FATAL;
    fm_arena_free(&arena);
    return !is_later || fm_fail(error, FM_E_FATAL, "cannot read the offset's metadata of %s partition %d: %s",
                                offset->topic, offset->partition, error->message);
}
