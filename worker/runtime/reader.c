#include "worker/runtime/reader.h"

struct fm_reader {
    fm_cluster *cluster;
    fm_consumer *consumer;
    FM_VECTOR(fm_cursor *) cursors;
    size_t fetching;        /* How many of them. */
    fm_fetched *next, *end; /* What is left of the latest batch. */
    fm_error failure;       /* Of that batch's last item. */
};

fm_reader *fm_reader_new(fm_cluster *cluster, fm_error *error) {
    fm_consumer *consumer = cluster->ports->new_consumer(cluster->ports, error);
    if (!consumer) return NULL;
    fm_reader *reader = FM_NEW(fm_reader);
    reader->cluster = cluster;
    reader->consumer = consumer;
    return reader;
}

void fm_reader_destroy(fm_reader *reader) {
    if (!reader) return;
    fm_reader_close_all(reader);
    reader->consumer->destroy(reader->consumer);
    free(reader->cursors.items);
    free(reader);
}

fm_cluster *fm_reader_cluster(const fm_reader *reader) {
    return reader->cluster;
}

bool fm_reader_refresh_metadata(fm_reader *reader, const char *topic, fm_error *error) {
    return reader->consumer->refresh_metadata(reader->consumer, topic, error);
}

bool fm_reader_offsets(fm_reader *reader, fm_partitions *list, int64_t which, fm_error *error) {
    for (size_t i = 0; i < list->count; i++)
        list->items[i].offset = which;
    return !list->count || reader->consumer->list_offsets(reader->consumer, list, error);
}

static void drop_fetched(fm_reader *reader, const fm_cursor *cursor) {
    fm_fetched *kept = reader->next;
    for (const fm_fetched *one = reader->next; one != reader->end; one++)
        if (one->owner != cursor) *kept++ = *one;
    reader->end = kept;
}

static void fetch(fm_reader *reader, fm_cursor *cursor, bool wanted) {
    fm_consumer *consumer = reader->consumer;
    if (wanted == cursor->is_fetching) return;
    cursor->is_fetching = wanted;
    reader->fetching = wanted ? reader->fetching + 1 : reader->fetching - 1;
    if (wanted) {
        consumer->start(consumer,
                        &(fm_topic_partition){cursor->topic, cursor->partition, cursor->leader_epoch,
                                              cursor->position, ""},
                        cursor);
    } else {
        drop_fetched(reader, cursor);
        consumer->stop(consumer, cursor->topic, cursor->partition);
    }
}

void fm_reader_set_end(fm_reader *reader, fm_cursor *cursor, int64_t end) {
    cursor->end = end;
    fetch(reader, cursor, cursor->position < end);
}

fm_cursor *fm_reader_open(fm_reader *reader, const fm_topic_partition *from, int64_t end, void *owner) {
    assert(from->offset >= 0);
    size_t topic_bytes = strlen(from->topic) + 1;
    fm_cursor *cursor = fm_alloc(sizeof *cursor + topic_bytes);
    *cursor = (fm_cursor){from->partition, from->leader_epoch, from->offset, .owner = owner};
    memcpy(cursor->topic, from->topic, topic_bytes);
    FM_PUSH(reader->cursors, cursor);
    fm_reader_set_end(reader, cursor, end);
    return cursor;
}

void fm_reader_open_all(fm_reader *reader, const fm_partitions *starts, const fm_partitions *ends) {
    for (size_t i = 0; i < starts->count; i++)
        fm_reader_open(reader, &starts->items[i], ends->items[i].offset, NULL);
}

void fm_reader_close(fm_reader *reader, fm_cursor *cursor) {
    fetch(reader, cursor, false);
    for (size_t i = 0; i < reader->cursors.count; i++)
        if (reader->cursors.items[i] == cursor)
            reader->cursors.items[i] = reader->cursors.items[--reader->cursors.count];
    free(cursor);
}

void fm_reader_close_all(fm_reader *reader) {
    while (reader->cursors.count)
        fm_reader_close(reader, reader->cursors.items[0]);
}

bool fm_reader_has_ended(const fm_reader *reader) {
    return !reader->fetching;
}

int64_t fm_reader_remaining(const fm_reader *reader) {
    int64_t remaining = 0;
    for (size_t i = 0; i < reader->cursors.count; i++)
        remaining += FM_MAX(0, reader->cursors.items[i]->end - reader->cursors.items[i]->position);
    return remaining;
}

static void move(fm_reader *reader, fm_cursor *cursor, int64_t offset, int32_t leader_epoch) {
    offset = FM_MIN(offset, cursor->end);
    if (offset <= cursor->position) return;
    cursor->position = offset;
    cursor->leader_epoch = leader_epoch;
    if (offset == cursor->end) fetch(reader, cursor, false);
}

fm_read fm_reader_peek(fm_reader *reader, int timeout_ms, const fm_message **message, fm_cursor **cursor,
                       fm_error *error) {
    for (;; timeout_ms = 0) {
        if (reader->next == reader->end) {
            size_t count =
                reader->consumer->poll(reader->consumer, timeout_ms, &reader->next, &reader->failure);
            reader->end = count ? reader->next + count : reader->next;
            if (!count) return FM_READ_NOTHING;
        }
        const fm_fetched *one = reader->next;
        fm_cursor *found = *cursor = one->owner;
        int64_t offset = one->message.origin.offset;
        if (one->kind == FM_FETCHED_MESSAGE && offset >= found->position && offset < found->end) {
            *message = &one->message;
            return FM_READ_MESSAGE;
        }
        reader->next++;
        if (one->kind != FM_FETCHED_MESSAGE && one->kind != FM_FETCHED_END) {
            if (found) found->is_truncated = one->kind == FM_FETCHED_TRUNCATED;
            fm_error_set(error, one->kind == FM_FETCHED_FAILURE ? FM_E_FATAL : FM_E_UNAVAILABLE, "%s",
                         reader->failure.message);
            return FM_READ_FAILED;
        }
        /* The markers that it passes may be of a later epoch. */
        move(reader, found, offset, FM_NO_EPOCH);
    }
}

void fm_reader_take(fm_reader *reader) {
    const fm_fetched *taken = reader->next++;
    move(reader, taken->owner, taken->message.origin.offset + 1, taken->leader_epoch);
}

bool fm_reader_has_message(const fm_reader *reader) {
    return reader->next != reader->end && reader->next->kind == FM_FETCHED_MESSAGE;
}
