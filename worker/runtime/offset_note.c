#include "worker/runtime/offset_note.h"

#include "core/state/stored.h"

#include <inttypes.h>
#include <stdio.h>

#define NOTE_START "{\"version\":"

void fm_offset_note_write(fm_topic_partition *offset, fm_offset_note note) {
    char checkpoint[40] = "";
    if (note.checkpoint) snprintf(checkpoint, sizeof checkpoint, ",\"checkpoint\":%" PRId64, note.checkpoint);
    snprintf(offset->metadata, sizeof offset->metadata,
             NOTE_START "%d,\"clock\":%" PRId64 ",\"open_groups\":%" PRId64 "%s}", FM_STORED_VERSION,
             note.stream_time_ms, note.open_groups, checkpoint);
}

fm_offset_note fm_offset_note_read(const fm_topic_partition *offset) {
    fm_offset_note note;
    fm_arena arena = {0};
    fm_value object;
    fm_error error;
    if (offset->offset < 0 || !fm_stored_read(&arena, fm_str_of(offset->metadata), &object, &error) ||
        !fm_stored_read_number(&object, "clock", &note.stream_time_ms) ||
        !fm_stored_read_number(&object, "open_groups", &note.open_groups))
        note = (fm_offset_note){FM_NO_TIME, FM_GROUPS_UNKNOWN, 0};
    else if (!fm_stored_read_number(&object, "checkpoint", &note.checkpoint))
        note.checkpoint = 0;
    fm_arena_free(&arena);
    return note;
}

/* By its start alone, since a later note may be too long to have been kept whole. */
bool fm_offset_note_check(const fm_topic_partition *offset, fm_error *error) {
    if (offset->offset < 0 || !fm_str_starts_with(fm_str_of(offset->metadata), FM_STR(NOTE_START)))
        return true;
    long version = strtol(offset->metadata + strlen(NOTE_START), NULL, 10);
    return version <= FM_STORED_VERSION || fm_fail(error, FM_E_FATAL,
                                                   "cannot read the offset's metadata of %s partition %d: it "
                                                   "has format version %ld, which needs a later flatmill",
                                                   offset->topic, offset->partition, version);
}
