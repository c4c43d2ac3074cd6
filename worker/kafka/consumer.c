#include "worker/kafka/consumer.h"

#include "worker/kafka/client.h"
#include "worker/kafka/leader_epoch.h"
#include "worker/kafka/requests.h"
#include "worker/monitor/log_throttle.h"

#include <inttypes.h>

/* From librdkafka 2.1.0 on. */
enum { LOG_TRUNCATION = -139 };
enum { FIRST_VERSION_THAT_WAKES = 0x02020000, WAKINGS_PER_QUEUE = 3 };
/* A batch stays small enough for the processor's cache. */
enum { BATCH_MESSAGES = 32, BATCH_BYTES = 32 << 10, PREFETCH_BYTES = 1024, CACHE_LINE_BYTES = 64 };

typedef struct {
    fm_str topic;
    int32_t partition;
    rd_kafka_topic_t *handle;
    void *owner;
} started;

typedef struct {
    fm_consumer port;
    fm_client_context context;
    rd_kafka_t *client;
    rd_kafka_queue_t *queue;
    FM_VECTOR(started) partitions;
    size_t latest; /* Among them, that of the latest message. */

    fm_fetched batch[BATCH_MESSAGES];
    rd_kafka_message_t *held[BATCH_MESSAGES];
    size_t held_count;
    fm_arena headers;

    int64_t queue_bytes, queue_messages; /* With that much in the queue, librdkafka stops fetching. */
    int64_t taken_bytes, taken_messages; /* Since it was last woken. */
} kafka_consumer;

static bool refresh_metadata(fm_consumer *port, const char *topic, fm_error *error) {
    return fm_request_partitions(((kafka_consumer *)port)->client, topic, &(int32_t){0}, NULL, error);
}

static bool list_offsets(fm_consumer *port, fm_partitions *list, fm_error *error) {
    return fm_request_offsets(((kafka_consumer *)port)->client, list, error);
}

static void start(fm_consumer *port, const fm_topic_partition *from, void *owner) {
    kafka_consumer *consumer = (kafka_consumer *)port;
    rd_kafka_topic_t *handle = rd_kafka_topic_new(consumer->client, from->topic, NULL);
    assert(handle);
    FM_PUSH(consumer->partitions, (started){fm_str_of(from->topic), from->partition, handle, owner});
    int status = rd_kafka_consume_start_queue(handle, from->partition, from->offset, consumer->queue);
    assert(status == 0);
    if (from->leader_epoch == FM_NO_EPOCH) return;
    /* Only a seek takes an epoch. */
    fm_topic_partition at = *from;
    rd_kafka_topic_partition_list_t *list = fm_partitions_to_kafka(&(fm_partitions){&at, 1, 1});
    rd_kafka_error_t *error = rd_kafka_seek_partitions(consumer->client, list, -1);
    if (error) rd_kafka_error_destroy(error);
    rd_kafka_topic_partition_list_destroy(list);
}

/* Stopping makes librdkafka drop what it has fetched for the partition. */
static void stop(fm_consumer *port, const char *topic, int32_t partition) {
    kafka_consumer *consumer = (kafka_consumer *)port;
    for (size_t i = 0; i < consumer->partitions.count; i++) {
        started *one = &consumer->partitions.items[i];
        if (one->partition != partition || strcmp(one->topic.data, topic) != 0) continue;
        rd_kafka_consume_stop(one->handle, partition);
        rd_kafka_topic_destroy(one->handle);
        *one = consumer->partitions.items[--consumer->partitions.count];
        return;
    }
}

static const started *source_of(kafka_consumer *consumer, const rd_kafka_message_t *event) {
    size_t count = consumer->partitions.count;
    for (size_t tried = 0; tried < count; tried++, consumer->latest++) {
        if (consumer->latest >= count) consumer->latest = 0;
        const started *one = &consumer->partitions.items[consumer->latest];
        if (one->handle == event->rkt && one->partition == event->partition) return one;
    }
    return NULL;
}

static void read_headers(fm_arena *arena, const rd_kafka_message_t *event, fm_message *message) {
    rd_kafka_headers_t *headers;
    if (rd_kafka_message_headers(event, &headers)) return;
    fm_header *read = FM_ARENA_ARRAY(arena, fm_header, rd_kafka_header_cnt(headers));
    const char *name;
    const void *value;
    for (size_t size; !rd_kafka_header_get_all(headers, message->header_count, &name, &value, &size);)
        read[message->header_count++] = (fm_header){fm_str_of(name), {value, size}};
    message->headers = read;
}

/* False if librdkafka goes on by itself and skips nothing. */
static bool is_failure(const rd_kafka_message_t *event, const started *source, fm_fetched_kind *kind,
                       fm_error *error) {
    const char *reason = rd_kafka_message_errstr(event);
    fm_error_set(error, FM_E_FATAL, "cannot read %s partition %d at offset %" PRId64 ": %s",
                 source->topic.data, source->partition, event->offset, reason);
    *kind = FM_FETCHED_FAILURE;
    switch ((int)event->err) {
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE:
        /* With auto.offset.reset=error, librdkafka wraps the code of a truncation in another. */
        *kind = strstr(reason, "log truncation") ? FM_FETCHED_TRUNCATED : FM_FETCHED_OUT_OF_RANGE;
        return true;
    case LOG_TRUNCATION: *kind = FM_FETCHED_TRUNCATED; return true;
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE: return true;
    default: break;
    }
    if (fm_errors_is_refusal(event->err)) return true;
    fm_log_throttled(FM_LOG_WARNING, "failed fetches", 1, error->message);
    return false;
}

/* False for an event that the caller need not see. */
static bool unpack(kafka_consumer *consumer, const rd_kafka_message_t *event, fm_fetched *fetched,
                   fm_error *error) {
    const started *source = source_of(consumer, event);
    if (!source) return false;
    *fetched = (fm_fetched){FM_FETCHED_END,
                            FM_NO_EPOCH,
                            source->owner,
                            {.origin = {source->topic, source->partition, event->offset}}};
    if (event->err)
        return event->err == RD_KAFKA_RESP_ERR__PARTITION_EOF ||
               is_failure(event, source, &fetched->kind, error);
    fetched->kind = FM_FETCHED_MESSAGE;
    fetched->leader_epoch = fm_epoch_of_message(event);
    fetched->message.key = (fm_str){event->key, event->key_len};
    fetched->message.value = (fm_str){event->payload, event->len};
    fetched->message.timestamp_ms = FM_MAX(rd_kafka_message_timestamp(event, NULL), FM_NO_TIME);
    /* Another thread wrote these bytes, so they are in no near cache. */
    for (size_t at = 0; at <= FM_MIN(event->len, (size_t)PREFETCH_BYTES); at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)event->payload + at);
    return true;
}

/* Before 2.2.0, librdkafka sleeps for a second once the queue is full, however soon it drains. Any request to
 * a broker wakes that broker's thread, so this sends a cheap one and does not wait for the answer. */
static void wake_fetcher(kafka_consumer *consumer) {
    consumer->taken_bytes = consumer->taken_messages = 0;
    rd_kafka_poll(consumer->client, 0);
    if (rd_kafka_version() >= FIRST_VERSION_THAT_WAKES || !consumer->partitions.count) return;
    rd_kafka_topic_partition_list_t *ends =
        rd_kafka_topic_partition_list_new((int)consumer->partitions.count);
    for (size_t i = 0; i < consumer->partitions.count; i++)
        rd_kafka_topic_partition_list_add(ends, consumer->partitions.items[i].topic.data,
                                          consumer->partitions.items[i].partition)
            ->offset = RD_KAFKA_OFFSET_END;
    rd_kafka_offsets_for_times(consumer->client, ends, 0);
    rd_kafka_topic_partition_list_destroy(ends);
}

static void release_batch(kafka_consumer *consumer) {
    for (size_t i = 0; i < consumer->held_count; i++)
        rd_kafka_message_destroy(consumer->held[i]);
    consumer->held_count = 0;
    fm_arena_reset(&consumer->headers);
}

static size_t poll_batch(fm_consumer *port, int timeout_ms, fm_fetched **batch, fm_error *error) {
    kafka_consumer *consumer = (kafka_consumer *)port;
    size_t bytes = 0;
    release_batch(consumer);
    *batch = consumer->batch;
    for (; consumer->held_count < BATCH_MESSAGES && bytes < BATCH_BYTES; timeout_ms = 0) {
        rd_kafka_message_t *event = rd_kafka_consume_queue(consumer->queue, 0);
        if (!event && timeout_ms) event = rd_kafka_consume_queue(consumer->queue, timeout_ms);
        if (!event) break;
        fm_fetched *fetched = &consumer->batch[consumer->held_count];
        if (!unpack(consumer, event, fetched, error)) {
            rd_kafka_message_destroy(event);
            continue;
        }
        consumer->held[consumer->held_count++] = event;
        bytes += event->len;
        if (fetched->kind != FM_FETCHED_MESSAGE && fetched->kind != FM_FETCHED_END) break;
    }
    for (size_t i = 0; i < consumer->held_count; i++)
        if (consumer->batch[i].kind == FM_FETCHED_MESSAGE)
            read_headers(&consumer->headers, consumer->held[i], &consumer->batch[i].message);
    consumer->taken_bytes += (int64_t)bytes;
    consumer->taken_messages += (int64_t)consumer->held_count;
    if (consumer->taken_bytes * WAKINGS_PER_QUEUE >= consumer->queue_bytes ||
        consumer->taken_messages * WAKINGS_PER_QUEUE >= consumer->queue_messages)
        wake_fetcher(consumer);
    if (consumer->held_count) return consumer->held_count;
    rd_kafka_poll(consumer->client, 0);
    consumer->batch[0] = (fm_fetched){.kind = FM_FETCHED_FAILURE};
    return !fm_errors_check(consumer->context.errors, error);
}

static void destroy(fm_consumer *port) {
    kafka_consumer *consumer = (kafka_consumer *)port;
    release_batch(consumer);
    while (consumer->partitions.count)
        stop(port, consumer->partitions.items[0].topic.data, consumer->partitions.items[0].partition);
    rd_kafka_queue_destroy(consumer->queue);
    rd_kafka_destroy(consumer->client);
    fm_arena_free(&consumer->headers);
    free(consumer->partitions.items);
    free(consumer);
}

fm_consumer *fm_kafka_consumer_new(fm_client_context context, fm_error *error) {
    rd_kafka_conf_t *conf = fm_client_configure(context.pipeline, FM_CLIENT_FETCHER, error);
    if (!conf) return NULL;
    kafka_consumer *consumer = FM_NEW(kafka_consumer);
    consumer->port = (fm_consumer){refresh_metadata, list_offsets, start, stop, poll_batch, destroy};
    consumer->context = context;
    consumer->queue_bytes = 1024 * fm_client_number(conf, "queued.max.messages.kbytes");
    consumer->queue_messages = fm_client_number(conf, "queued.min.messages");
    if (!(consumer->client = fm_client_open(&consumer->context, FM_CLIENT_FETCHER, conf, error))) {
        free(consumer);
        return NULL;
    }
    consumer->queue = rd_kafka_queue_new(consumer->client);
    return &consumer->port;
}
