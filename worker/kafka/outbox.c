#include "worker/kafka/outbox.h"

#include "core/deadletter/letter_parts.h"
#include "worker/system/clock.h"
#include "worker/system/random.h"

#include <inttypes.h>

enum { MOST_UNPLACED_REFUSALS = 3 };

fm_outbox *fm_outbox_new(fm_cluster *cluster, fm_topics_use use, const char *transactional_id) {
    fm_outbox *outbox = FM_NEW(fm_outbox);
    *outbox = (fm_outbox){.cluster = cluster, .use = use, .transactional_id = transactional_id};
    outbox->next_letter_id = fm_random();
    outbox->key_schemas = fm_key_schemas_new(cluster->pipeline);
    return outbox;
}

void fm_outbox_destroy(fm_outbox *outbox) {
    if (!outbox) return;
    if (outbox->producer) fm_producer_abandon(outbox->producer);
    fm_producer_destroy(outbox->producer);
    fm_topics_free(&outbox->topics);
    fm_key_schemas_destroy(outbox->key_schemas);
    fm_transaction_metrics_free(&outbox->tally);
    fm_refusals_free(&outbox->refusals);
    fm_retention_guard_free(&outbox->retention);
    fm_arena_free(&outbox->arena);
    free(outbox);
}

void fm_outbox_drop(fm_outbox *outbox) {
    fm_producer_destroy(outbox->producer);
    fm_transaction_metrics_drop(&outbox->tally);
    outbox->producer = NULL;
    outbox->is_connected = false;
    outbox->sent = outbox->sent_bytes = 0;
}

bool fm_outbox_connect(fm_outbox *outbox, fm_error *error) {
    if (!outbox->producer && (!fm_topics_prepare(outbox->cluster, outbox->use, &outbox->topics, error) ||
                              !(outbox->producer = fm_producer_new(outbox->cluster, &outbox->topics,
                                                                   outbox->transactional_id, error))))
        return false;
    outbox->is_connected = outbox->is_connected || fm_producer_start(outbox->producer, error);
    if (!outbox->is_connected && fm_producer_failure(outbox->producer)->code) fm_outbox_drop(outbox);
    return outbox->is_connected;
}

bool fm_outbox_is_wary(const fm_outbox *outbox) {
    return outbox->refusals.suspects > 0;
}

static bool is_refusal(const fm_error *failure) {
    return failure->code == FM_E_TOO_LARGE || failure->code == FM_E_REJECTED;
}

/* True if the message was sent alone, and refused. */
static bool is_refused(fm_outbox *outbox, size_t place, int32_t partition, const fm_message *message) {
    const fm_error *failure = fm_producer_failure(outbox->producer);
    if (failure->code) return false;
    outbox->sent++;
    outbox->sent_bytes += (int64_t)(message->key.length + message->value.length);
    fm_producer_send(outbox->producer, place, partition, message);
    return fm_outbox_is_wary(outbox) && !fm_producer_flush(outbox->producer) && is_refusal(failure);
}

void fm_outbox_send(fm_outbox *outbox, fm_topic_place place, int32_t partition, const fm_message *message) {
    if (is_refused(outbox, place, partition, message) &&
        ++outbox->unplaced_refusals >= MOST_UNPLACED_REFUSALS)
        fm_error_set(&outbox->failure, FM_E_FATAL, "%s", fm_producer_failure(outbox->producer)->message);
}

/* A message with no key follows its input partition, which keeps the order. */
static int32_t partition_for(const fm_topic *topic, const fm_message *message) {
    if (!message->key.data) return FM_MAX(message->origin.partition, 0) % topic->partitions;
    return rd_kafka_msg_partitioner_murmur2(NULL, message->key.data, message->key.length, topic->partitions,
                                            NULL, NULL);
}

bool fm_outbox_admit(fm_outbox *outbox, const fm_result *result, fm_error *error) {
    const fm_topic *topic = &outbox->topics.items[FM_TOPIC_FIRST_TARGET + result->target];
    if (!outbox->sent || !outbox->now_ms) outbox->now_ms = fm_now_ms();
    /* A dry run is never connected, and registers nothing. */
    if (outbox->key_schemas && outbox->is_connected &&
        !fm_key_schemas_register(outbox->key_schemas, result, error))
        return false;
    return fm_refusals_admit(&outbox->refusals, topic, result, error) &&
           fm_retention_admit(&outbox->retention, outbox->cluster, topic, &result->message, outbox->now_ms,
                              error);
}

static bool admit(void *context, const fm_result *result, fm_error *error) {
    return fm_outbox_admit(context, result, error);
}

static void take_result(void *context, const fm_result *result) {
    fm_outbox *outbox = context;
    const fm_message *message = &result->message;
    size_t place = FM_TOPIC_FIRST_TARGET + result->target;
    /* librdkafka follows partitions that are added, as other producers of these keys do. */
    int32_t partition =
        message->key.data ? RD_KAFKA_PARTITION_UA : partition_for(&outbox->topics.items[place], message);
    outbox->tally.records_out++;
    outbox->tally.bytes_out += (int64_t)message->value.length;
    if (is_refused(outbox, place, partition, message))
        fm_refusals_add(&outbox->refusals, result, fm_producer_failure(outbox->producer));
}

static void take_part(void *context, const fm_message *part) {
    fm_outbox *outbox = context;
    fm_message stamped_now = *part;
    stamped_now.timestamp_ms = 0;
    fm_outbox_send(outbox, FM_TOPIC_LETTERS, partition_for(&outbox->topics.items[FM_TOPIC_LETTERS], part),
                   &stamped_now);
}

static void take_letter(void *context, const fm_letter *letter) {
    fm_outbox *outbox = context;
    const fm_topic *topic = &outbox->topics.items[FM_TOPIC_LETTERS];
    fm_str id = fm_arena_printf(&outbox->arena, "%016" PRIx64, outbox->next_letter_id++);
    fm_transaction_metrics_letter(&outbox->tally, letter);
    if (!fm_letter_send_parts(&outbox->arena, letter, (size_t)topic->max_bytes, id, take_part, outbox))
        fm_error_set(&outbox->failure, FM_E_FATAL,
                     "no dead letter fits the topic '%s'; raise its max.message.bytes", topic->name);
    fm_arena_reset(&outbox->arena);
}

static void take_discard(void *context, const char *stage, const char *reason) {
    fm_transaction_metrics_discard(&((fm_outbox *)context)->tally, stage, reason);
}

static void take_closed(void *context, const char *stage, const char *closed_by, int64_t members) {
    ((fm_outbox *)context)->closed_groups++;
    fm_transaction_metrics_closed(&((fm_outbox *)context)->tally, stage, closed_by, members);
}

fm_sink fm_outbox_sink(fm_outbox *outbox) {
    return (fm_sink){.context = outbox,
                     .result = take_result,
                     .letter = take_letter,
                     .discard = take_discard,
                     .closed = take_closed,
                     .admit = admit};
}

static void take_hand_over(void *context, fm_str key, fm_str value) {
    fm_outbox *outbox = context;
    const fm_topic *topic = &outbox->topics.items[FM_TOPIC_REPARTITION];
    fm_message message = {.key = key, .value = value};
    fm_topic placing = {.partitions = outbox->cluster->placing_partitions};
    if (key.data) fm_outbox_send(outbox, FM_TOPIC_REPARTITION, partition_for(&placing, &message), &message);
    for (int32_t partition = 0; !key.data && partition < topic->partitions; partition++)
        fm_outbox_send(outbox, FM_TOPIC_REPARTITION, partition, &message);
}

static void take_state(void *context, int32_t partition, fm_str key, fm_str value) {
    fm_outbox_send(context, FM_TOPIC_STATE, partition, &(fm_message){.key = key, .value = value});
}

static size_t room_in(const fm_topic *topic) {
    return (size_t)FM_MAX(0, topic->max_bytes - (int64_t)fm_message_batch_bytes(&(fm_message){0}));
}

fm_stream_settings fm_outbox_stream(fm_outbox *outbox) {
    const fm_topic *repartition = &outbox->topics.items[FM_TOPIC_REPARTITION];
    return (fm_stream_settings){.context = outbox,
                                .hand_over = take_hand_over,
                                .state = take_state,
                                .repartition_topic = fm_str_of(outbox->cluster->repartition_topic),
                                .repartition_partitions = outbox->cluster->placing_partitions,
                                .hand_over_bytes = room_in(repartition),
                                .group_bytes = room_in(&outbox->topics.items[FM_TOPIC_STATE])};
}

bool fm_outbox_check(fm_outbox *outbox, fm_error *error) {
    fm_producer_poll(outbox->producer);
    const fm_error *failure = outbox->failure.code ? &outbox->failure : fm_producer_failure(outbox->producer);
    if (!failure->code) return true;
    if (is_refusal(failure)) outbox->refusals.suspects = FM_MAX(outbox->refusals.suspects, outbox->sent);
    return fm_fail(error, failure->code == FM_E_FATAL ? FM_E_FATAL : FM_E_UNAVAILABLE, "%s",
                   failure->message);
}

bool fm_outbox_commit(fm_outbox *outbox, const rd_kafka_topic_partition_list_t *offsets,
                      const rd_kafka_consumer_group_metadata_t *group, fm_error *error) {
    if (!fm_outbox_check(outbox, error)) return false;
    if (!fm_producer_commit(outbox->producer, offsets, group)) return fm_outbox_check(outbox, error);
    fm_refusals_committed(&outbox->refusals, outbox->sent);
    fm_transaction_metrics_publish(&outbox->tally);
    if (!fm_outbox_is_wary(outbox)) outbox->unplaced_refusals = 0;
    outbox->sent = outbox->sent_bytes = 0;
    return true;
}
