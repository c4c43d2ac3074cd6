#include "worker/kafka/reader.h"

#include "worker/kafka/trouble.h"
#include "worker/monitor/log_throttle.h"

#include <inttypes.h>

/* From librdkafka 2.1.0 on. */
enum { LOG_TRUNCATION = -139 };
enum { FIRST_VERSION_THAT_WAKES = 0x02020000, WAKINGS_PER_QUEUE = 3 };

struct fm_reader {
    fm_fetcher *fetcher;
    rd_kafka_queue_t *queue;
    FM_VECTOR(fm_cursor *) cursors;
    size_t fetching;   /* How many of them. */
    fm_cursor *cursor; /* The latest message's. */
    rd_kafka_message_t *held;
    fm_message message;
    FM_VECTOR(fm_header) headers;
    int64_t taken_bytes, taken_messages; /* Since the fetcher was last woken. */
};

fm_fetcher *fm_fetcher_new(fm_cluster *cluster, fm_error *error) {
    rd_kafka_conf_t *conf = fm_client_configure(cluster->pipeline, FM_CLIENT_FETCHER, error);
    if (!conf) return NULL;
    fm_fetcher *fetcher = FM_NEW(fm_fetcher);
    fetcher->context.cluster = cluster;
    fetcher->queue_bytes = 1024 * fm_client_number(conf, "queued.max.messages.kbytes");
    fetcher->queue_messages = fm_client_number(conf, "queued.min.messages");
    if ((fetcher->client = fm_client_open(&fetcher->context, FM_CLIENT_FETCHER, conf, error))) return fetcher;
    free(fetcher);
    return NULL;
}

void fm_fetcher_destroy(fm_fetcher *fetcher) {
    if (fetcher) rd_kafka_destroy(fetcher->client);
    free(fetcher);
}

fm_reader *fm_reader_new(fm_fetcher *fetcher) {
    fm_reader *reader = FM_NEW(fm_reader);
    reader->fetcher = fetcher;
    reader->queue = rd_kafka_queue_new(fetcher->client);
    return reader;
}

void fm_reader_destroy(fm_reader *reader) {
    if (!reader) return;
    while (reader->cursors.count)
        fm_reader_close(reader, reader->cursors.items[0]);
    rd_kafka_queue_destroy(reader->queue);
    free(reader->cursors.items);
    free(reader->headers.items);
    free(reader);
}

static void release(fm_reader *reader) {
    rd_kafka_message_destroy(reader->held);
    reader->held = NULL;
}

/* Stopping makes librdkafka drop what it has fetched for the partition. */
static void fetch(fm_reader *reader, fm_cursor *cursor, bool wanted) {
    if (wanted == cursor->is_fetching) return;
    cursor->is_fetching = wanted;
    reader->fetching = wanted ? reader->fetching + 1 : reader->fetching - 1;
    if (reader->held && reader->cursor == cursor) release(reader);
    int status = wanted ? rd_kafka_consume_start_queue(cursor->handle, cursor->partition, cursor->position,
                                                       reader->queue)
                        : rd_kafka_consume_stop(cursor->handle, cursor->partition);
    assert(status == 0 || !wanted);
}

void fm_reader_set_end(fm_reader *reader, fm_cursor *cursor, int64_t end) {
    cursor->end = end;
    if (reader->held && reader->cursor == cursor) fetch(reader, cursor, false);
    fetch(reader, cursor, cursor->position < end);
}

fm_cursor *fm_reader_open(fm_reader *reader, const char *topic, int32_t partition, int64_t position,
                          int64_t end, void *owner) {
    assert(position >= 0);
    fm_cursor *cursor = FM_NEW(fm_cursor);
    rd_kafka_topic_t *handle = rd_kafka_topic_new(reader->fetcher->client, topic, NULL);
    assert(handle);
    *cursor = (fm_cursor){fm_str_of(rd_kafka_topic_name(handle)),
                          partition,
                          position,
                          end,
                          owner,
                          handle,
                          .leader_epoch = FM_NO_EPOCH};
    FM_PUSH(reader->cursors, cursor);
    fm_reader_set_end(reader, cursor, end);
    return cursor;
}

void fm_reader_expect_epoch(fm_reader *reader, fm_cursor *cursor, int32_t leader_epoch) {
    cursor->leader_epoch = leader_epoch;
    if (leader_epoch == FM_NO_EPOCH || !cursor->is_fetching) return;
    /* Only a seek takes an epoch. */
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_t *at =
        rd_kafka_topic_partition_list_add(list, cursor->topic.data, cursor->partition);
    at->offset = cursor->position;
    fm_epoch_set(at, leader_epoch);
    rd_kafka_error_t *error = rd_kafka_seek_partitions(reader->fetcher->client, list, -1);
    if (error) rd_kafka_error_destroy(error);
    rd_kafka_topic_partition_list_destroy(list);
}

void fm_reader_open_all(fm_reader *reader, const rd_kafka_topic_partition_list_t *starts,
                        const rd_kafka_topic_partition_list_t *ends) {
    for (int i = 0; i < starts->cnt; i++) {
        const rd_kafka_topic_partition_t *start = &starts->elems[i];
        fm_reader_open(reader, start->topic, start->partition, start->offset, ends->elems[i].offset, NULL);
    }
}

void fm_reader_close(fm_reader *reader, fm_cursor *cursor) {
    fetch(reader, cursor, false);
    for (size_t i = 0; i < reader->cursors.count; i++)
        if (reader->cursors.items[i] == cursor)
            reader->cursors.items[i] = reader->cursors.items[--reader->cursors.count];
    if (reader->cursor == cursor) reader->cursor = NULL;
    rd_kafka_topic_destroy(cursor->handle);
    free(cursor);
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

static bool is_from(const rd_kafka_message_t *message, const fm_cursor *cursor) {
    return cursor && cursor->handle == message->rkt && cursor->partition == message->partition &&
           cursor->is_fetching;
}

static fm_cursor *cursor_of(fm_reader *reader, const rd_kafka_message_t *message) {
    for (size_t i = 0; !is_from(message, reader->cursor); i++) {
        if (i == reader->cursors.count) return NULL;
        reader->cursor = reader->cursors.items[i];
    }
    return reader->cursor;
}

static void move(fm_reader *reader, fm_cursor *cursor, int64_t offset) {
    offset = FM_MIN(offset, cursor->end);
    /* The markers that it passes may be of a later epoch. */
    if (offset > cursor->position) cursor->leader_epoch = FM_NO_EPOCH;
    cursor->position = FM_MAX(cursor->position, offset);
    if (cursor->position >= cursor->end) fetch(reader, cursor, false);
}

static void unpack(fm_reader *reader, const rd_kafka_message_t *held, const fm_cursor *cursor) {
    rd_kafka_headers_t *headers;
    const char *name;
    const void *value;
    size_t size;
    reader->headers.count = 0;
    if (!rd_kafka_message_headers(held, &headers))
        while (!rd_kafka_header_get_all(headers, reader->headers.count, &name, &value, &size))
            FM_PUSH(reader->headers, (fm_header){fm_str_of(name), {value, size}});
    reader->message = (fm_message){.key = {held->key, held->key_len},
                                   .value = {held->payload, held->len},
                                   .headers = reader->headers.items,
                                   .header_count = reader->headers.count,
                                   .timestamp_ms = FM_MAX(rd_kafka_message_timestamp(held, NULL), FM_NO_TIME),
                                   .origin = {cursor->topic, cursor->partition, held->offset}};
}

/* False unless librdkafka goes on by itself and skips nothing. */
static bool is_passing(const rd_kafka_message_t *event, fm_cursor *cursor, fm_error *error) {
    fm_error_set(error, FM_E_FATAL, "cannot read %s partition %d at offset %" PRId64 ": %s",
                 cursor->topic.data, cursor->partition, cursor->position, rd_kafka_message_errstr(event));
    /* With auto.offset.reset=error, librdkafka wraps that code in another. */
    cursor->is_truncated =
        (int)event->err == LOG_TRUNCATION || strstr(rd_kafka_message_errstr(event), "log truncation");
    switch ((int)event->err) {
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE:
    case LOG_TRUNCATION: error->code = FM_E_UNAVAILABLE; return false;
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE: return false;
    default: break;
    }
    if (fm_trouble_is_refusal(event->err)) return false;
    fm_log_throttled(FM_LOG_WARNING, "failed fetches", 1, error->message);
    return true;
}

fm_read fm_reader_peek(fm_reader *reader, int timeout_ms, const fm_message **message, fm_cursor **cursor,
                       fm_error *error) {
    for (; !reader->held; timeout_ms = 0) {
        rd_kafka_message_t *event = rd_kafka_consume_queue(reader->queue, 0);
        if (!event && timeout_ms) event = rd_kafka_consume_queue(reader->queue, timeout_ms);
        if (!event) {
            rd_kafka_poll(reader->fetcher->client, 0);
            return fm_trouble_check(reader->fetcher->context.cluster, error) ? FM_READ_NOTHING
                                                                             : FM_READ_FAILED;
        }
        fm_cursor *found = cursor_of(reader, event);
        if (found && !event->err && event->offset >= found->position && event->offset < found->end) {
            unpack(reader, reader->held = event, found);
            break;
        }
        bool is_position = !event->err || event->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
        bool goes_on = !found || is_position || is_passing(event, found, error);
        int64_t offset = event->offset;
        rd_kafka_message_destroy(event);
        if (found && is_position) move(reader, found, offset);
        *cursor = found;
        if (!goes_on) return FM_READ_FAILED;
    }
    *message = &reader->message;
    *cursor = reader->cursor;
    return FM_READ_MESSAGE;
}

/* Before 2.2.0, librdkafka sleeps for a second once the queue is full, however soon it drains. Any request to
 * a broker wakes that broker's thread, so this sends a cheap one and does not wait for the answer. */
static void wake_fetcher(fm_reader *reader) {
    reader->taken_bytes = reader->taken_messages = 0;
    if (rd_kafka_version() >= FIRST_VERSION_THAT_WAKES) return;
    rd_kafka_topic_partition_list_t *ends = rd_kafka_topic_partition_list_new((int)reader->fetching);
    for (size_t i = 0; i < reader->cursors.count; i++) {
        const fm_cursor *cursor = reader->cursors.items[i];
        if (cursor->is_fetching)
            rd_kafka_topic_partition_list_add(ends, cursor->topic.data, cursor->partition)->offset =
                RD_KAFKA_OFFSET_END;
    }
    rd_kafka_offsets_for_times(reader->fetcher->client, ends, 0);
    rd_kafka_topic_partition_list_destroy(ends);
}

void fm_reader_take(fm_reader *reader) {
    reader->taken_bytes += (int64_t)reader->held->len;
    if (reader->taken_bytes * WAKINGS_PER_QUEUE >= reader->fetcher->queue_bytes ||
        ++reader->taken_messages * WAKINGS_PER_QUEUE >= reader->fetcher->queue_messages)
        wake_fetcher(reader);
    int32_t leader_epoch = fm_epoch_of_message(reader->held);
    release(reader);
    move(reader, reader->cursor, reader->message.origin.offset + 1);
    reader->cursor->leader_epoch = leader_epoch;
}
