#include "worker/runtime/scan.h"

enum { POLL_MS = 100, MAX_SILENT_POLLS = 150 };

bool fm_ranges_of_topic(fm_reader *reader, const char *topic, fm_ranges *ranges, fm_error *error) {
    *ranges = (fm_ranges){0};
    if (!fm_cluster_list(fm_reader_cluster(reader), topic, &ranges->starts, error)) return false;
    ranges->ends = fm_partitions_copy(&ranges->starts);
    return fm_reader_refresh_metadata(reader, topic, error) &&
           fm_reader_offsets(reader, &ranges->starts, FM_OFFSET_BEGINNING, error) &&
           fm_reader_offsets(reader, &ranges->ends, FM_OFFSET_END, error);
}

bool fm_ranges_unread(fm_reader *reader, const char *topic, fm_start_from start_from, fm_ranges *ranges,
                      fm_error *error) {
    if (!fm_ranges_of_topic(reader, topic, ranges, error)) return false;
    fm_partitions committed = fm_partitions_copy(&ranges->starts);
    bool is_known = fm_cluster_committed(fm_reader_cluster(reader), &committed, error);
    bool starts_at_end = start_from == FM_START_LATEST;
    for (size_t i = 0; i < committed.count; i++)
        starts_at_end = starts_at_end && committed.items[i].offset < 0;
    for (size_t i = 0; is_known && i < committed.count; i++) {
        int64_t *start = &ranges->starts.items[i].offset;
        *start = FM_MAX(*start, (starts_at_end ? ranges->ends : committed).items[i].offset);
    }
    fm_partitions_free(&committed);
    return is_known;
}

void fm_ranges_free(fm_ranges *ranges) {
    fm_partitions_free(&ranges->starts);
    fm_partitions_free(&ranges->ends);
}

bool fm_scan_fail_silent(fm_cluster *cluster, const char *topic, fm_error *error) {
    /* If the brokers are out of reach, this says why. */
    return fm_cluster_partitions(cluster, topic, &(int32_t){0}, error) &&
           fm_fail(error, FM_E_UNAVAILABLE, "cannot read '%s': nothing has come for a long time", topic);
}

bool fm_scan(fm_reader *reader, fm_ranges ranges, fm_scan_visitor *visit, void *context, fm_error *error) {
    fm_reader_open_all(reader, &ranges.starts, &ranges.ends);
    bool is_sound = true;
    for (int silent_polls = 0; is_sound && !fm_reader_has_ended(reader);) {
        const fm_message *message;
        fm_cursor *cursor;
        fm_read read = fm_reader_peek(reader, POLL_MS, &message, &cursor, error);
        fm_scan_step step = read == FM_READ_MESSAGE ? visit(context, message, error) : FM_SCAN_NEXT;
        is_sound = read != FM_READ_FAILED && step != FM_SCAN_FAILED;
        silent_polls = read == FM_READ_NOTHING ? silent_polls + 1 : 0;
        if (read == FM_READ_MESSAGE) fm_reader_take(reader);
        if (step == FM_SCAN_NEXT_PARTITION) fm_reader_close(reader, cursor);
        if (silent_polls > MAX_SILENT_POLLS)
            is_sound = fm_scan_fail_silent(fm_reader_cluster(reader), ranges.starts.items[0].topic, error);
    }
    fm_reader_close_all(reader);
    return is_sound;
}
