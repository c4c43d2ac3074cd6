#include "worker/runtime/retention.h"

#include "core/deadletter/letter.h"
#include "worker/runtime/scan.h"

#include <inttypes.h>

enum { LOOKUP_LASTS_MS = 60000, HOUR_MS = 3600000 };

static fm_scan_step note_oldest(void *context, const fm_message *message, fm_error *error) {
    (void)error;
    int64_t *oldest_ms = context;
    if (message->timestamp_ms > 0) *oldest_ms = FM_MIN(*oldest_ms, message->timestamp_ms);
    return FM_SCAN_NEXT_PARTITION;
}

static fm_scan_step note_oldest_letter(void *context, const fm_message *message, fm_error *error) {
    fm_message original = {0};
    const fm_header *header = fm_message_header(message, FM_STR(FM_LETTER_HEADER "timestamp"));
    if (header && fm_str_to_int64(header->value, &original.timestamp_ms))
        note_oldest(context, &original, error);
    return FM_SCAN_NEXT;
}

bool fm_retention_letters_age(fm_cluster *cluster, int64_t *age_ms, fm_error *error) {
    int64_t now_ms = fm_clock_now_ms(cluster->clock), oldest_ms = now_ms;
    fm_reader *reader = fm_reader_new(cluster, error);
    fm_ranges all = {0};
    bool is_read = reader && fm_ranges_of_topic(reader, cluster->pipeline->errors.topic.data, &all, error) &&
                   fm_scan(reader, all, note_oldest_letter, &oldest_ms, error);
    fm_ranges_free(&all);
    fm_reader_destroy(reader);
    *age_ms = now_ms - oldest_ms;
    return is_read;
}

bool fm_retention_input_age(fm_cluster *cluster, int64_t *age_ms, fm_error *error) {
    const fm_input_settings *input = &cluster->pipeline->input;
    int64_t now_ms = fm_clock_now_ms(cluster->clock), oldest_ms = now_ms;
    fm_reader *reader = fm_reader_new(cluster, error);
    bool is_read = reader;
    for (size_t i = 0; is_read && i < input->topics.count; i++) {
        fm_ranges unread;
        is_read = fm_ranges_unread(reader, input->topics.items[i].data, input->start_from, &unread, error) &&
                  fm_scan(reader, unread, note_oldest, &oldest_ms, error);
        fm_ranges_free(&unread);
    }
    fm_reader_destroy(reader);
    *age_ms = now_ms - oldest_ms;
    return is_read;
}

/* Where an input partition starts to be young enough for one output topic. */
typedef struct fm_recent_start {
    fm_str topic;
    int32_t partition;
    int64_t retention_ms, offset, as_of_ms;
} recent_start;

static recent_start *find(fm_retention_guard *guard, const fm_origin *origin, int64_t retention_ms) {
    for (recent_start *one = guard->known.items; one && one < guard->known.items + guard->known.count; one++)
        if (one->partition == origin->partition && one->retention_ms == retention_ms &&
            fm_str_equal(one->topic, origin->source))
            return one;
    recent_start fresh = {fm_arena_copy(&guard->arena, origin->source), origin->partition, retention_ms,
                          INT64_MAX, 0};
    FM_ARENA_PUSH(&guard->arena, guard->known, fresh);
    return &guard->known.items[guard->known.count - 1];
}

bool fm_retention_admit(fm_retention_guard *guard, fm_cluster *cluster, const fm_topic *topic,
                        const fm_message *result, int64_t now_ms, fm_error *error) {
    int64_t age_ms = now_ms - result->timestamp_ms;
    if (age_ms <= topic->retention_ms || topic->retention_ms < 0 || result->timestamp_ms <= 0 ||
        !topic->deletes || topic->is_stamped_by_broker ||
        cluster->pipeline->output.timestamp_source == FM_TIMESTAMP_INPUT)
        return true;
    if (cluster->pipeline->output.timestamp_source == FM_TIMESTAMP_COMPUTED)
        return fm_fail(error, FM_E_REJECTED,
                       "output.timestamp gives a time %" PRId64 " hours ago, and %s would delete the result, "
                       "since its retention.ms is %" PRId64 "; raise that",
                       age_ms / HOUR_MS, topic->name, topic->retention_ms);
    const fm_origin *origin = &result->origin;
    recent_start *recent = find(guard, origin, topic->retention_ms);
    if (recent->offset > origin->offset || now_ms - recent->as_of_ms > LOOKUP_LASTS_MS) {
        if (!fm_cluster_offset_at(cluster, recent->topic.data, origin->partition,
                                  now_ms - topic->retention_ms, &recent->offset, error))
            return false;
        recent->as_of_ms = now_ms;
    }
    return recent->offset <= origin->offset ||
           fm_fail(error, FM_E_FATAL,
                   "%s partition %d is %" PRId64 " hours old at offset %" PRId64
                   ", and %s would delete its results at once, "
                   "since its retention.ms is %" PRId64 ". Raise that above %" PRId64
                   "; or set `output.timestamp: now` to stamp "
                   "results with the present; or set `output.timestamp: timestamp()` to go on regardless",
                   recent->topic.data, origin->partition, age_ms / HOUR_MS, origin->offset, topic->name,
                   topic->retention_ms, age_ms);
}

void fm_retention_guard_free(fm_retention_guard *guard) {
    fm_arena_free(&guard->arena);
}
