#include "worker/kafka/admin.h"

#include "worker/kafka/trouble.h"

enum { CHANGE_TIMEOUT_MS = 15000, DEFAULT_MAX_BYTES = 1048588 };

typedef struct {
    rd_kafka_AdminOptions_t *options;
    rd_kafka_queue_t *queue;
} request;

static request prepare(fm_cluster *cluster, int timeout_ms) {
    request made = {rd_kafka_AdminOptions_new(cluster->admin, RD_KAFKA_ADMIN_OP_ANY),
                    rd_kafka_queue_new(cluster->admin)};
    rd_kafka_AdminOptions_set_request_timeout(made.options, timeout_ms, NULL, 0);
    rd_kafka_AdminOptions_set_operation_timeout(made.options, timeout_ms * 2 / 3, NULL, 0);
    return made;
}

/* There is always a reply, if only the request's timeout. */
static rd_kafka_event_t *await(request sent) {
    rd_kafka_event_t *reply = NULL;
    while (!reply)
        reply = rd_kafka_queue_poll(sent.queue, -1);
    rd_kafka_AdminOptions_destroy(sent.options);
    rd_kafka_queue_destroy(sent.queue);
    return reply;
}

static void take_setting(fm_topic *topic, const char *name, const char *value, bool *is_stamped_by_broker) {
    const struct {
        const char *name;
        int64_t *number;
    } numbers[] = {{"max.message.bytes", &topic->max_bytes},
                   {"retention.ms", &topic->retention_ms},
                   {"retention.bytes", &topic->retention_bytes},
                   {"message.timestamp.before.max.ms", &topic->timestamp_before_ms},
                   {"message.timestamp.after.max.ms", &topic->timestamp_after_ms}};
    for (size_t i = 0; i < FM_COUNT(numbers); i++)
        if (strcmp(name, numbers[i].name) == 0) fm_str_to_int64(fm_str_of(value), numbers[i].number);
    if (strcmp(name, "message.timestamp.type") == 0)
        *is_stamped_by_broker = strcmp(value, "LogAppendTime") == 0;
    if (strcmp(name, "cleanup.policy") != 0) return;
    topic->compacts = strstr(value, "compact");
    topic->deletes = strstr(value, "delete");
}

static void take_settings(fm_topic *topic, const rd_kafka_ConfigResource_t *resource) {
    size_t count;
    bool is_stamped_by_broker = false;
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(resource, &count);
    for (size_t i = 0; i < count; i++)
        if (rd_kafka_ConfigEntry_value(entries[i]))
            take_setting(topic, rd_kafka_ConfigEntry_name(entries[i]), rd_kafka_ConfigEntry_value(entries[i]),
                         &is_stamped_by_broker);
    if (is_stamped_by_broker) topic->timestamp_before_ms = topic->timestamp_after_ms = INT64_MAX;
    topic->is_described = true;
}

bool fm_admin_describe(fm_cluster *cluster, fm_topic *topic, fm_error *error) {
    *topic = (fm_topic){topic->name,
                        topic->partitions,
                        DEFAULT_MAX_BYTES,
                        .retention_ms = -1,
                        .retention_bytes = -1,
                        .timestamp_before_ms = INT64_MAX,
                        .timestamp_after_ms = INT64_MAX};
    if (cluster->is_embedded) return true;
    request sent = prepare(cluster, FM_REQUEST_TIMEOUT_MS);
    rd_kafka_ConfigResource_t *asked = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic->name);
    rd_kafka_DescribeConfigs(cluster->admin, &asked, 1, sent.options, sent.queue);
    rd_kafka_ConfigResource_destroy(asked);

    rd_kafka_event_t *reply = await(sent);
    rd_kafka_resp_err_t code = rd_kafka_event_error(reply);
    size_t count = 0;
    const rd_kafka_ConfigResource_t **resources =
        code
            ? NULL
            : rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(reply), &count);
    if (count && !(code = rd_kafka_ConfigResource_error(resources[0]))) take_settings(topic, resources[0]);
    rd_kafka_event_destroy(reply);
    return !code || fm_trouble_is_refusal(code) ||
           fm_trouble_fail(cluster, error, code, "read the settings of the topic '%s'", topic->name);
}

rd_kafka_event_t *fm_admin_describe_group(fm_cluster *cluster) {
    const char *group = cluster->pipeline->input.group.data;
    request sent = prepare(cluster, FM_REQUEST_TIMEOUT_MS);
    rd_kafka_DescribeConsumerGroups(cluster->admin, &group, 1, sent.options, sent.queue);
    return await(sent);
}

static bool conclude_change(fm_cluster *cluster, request sent, const char *action, const char *topic,
                            rd_kafka_resp_err_t done_already, fm_error *error) {
    rd_kafka_event_t *reply = await(sent);
    rd_kafka_resp_err_t code = rd_kafka_event_error(reply);
    size_t count = 0;
    const rd_kafka_topic_result_t **results =
        code ? NULL
        : rd_kafka_event_type(reply) == RD_KAFKA_EVENT_CREATETOPICS_RESULT
            ? rd_kafka_CreateTopics_result_topics(reply, &count)
            : rd_kafka_CreatePartitions_result_topics(reply, &count);
    if (count) code = rd_kafka_topic_result_error(results[0]);
    bool is_done = !code || code == done_already ||
                   fm_trouble_fail(cluster, error, code, "%s the topic '%s'", action, topic);
    if (!is_done && count && rd_kafka_topic_result_error_string(results[0]))
        fm_error_set(error, error->code, "%s (%s)", error->message,
                     rd_kafka_topic_result_error_string(results[0]));
    rd_kafka_event_destroy(reply);
    return is_done;
}

bool fm_admin_create(fm_cluster *cluster, const char *topic, int32_t partitions, const fm_property *settings,
                     fm_error *error) {
    char reason[256];
    rd_kafka_NewTopic_t *asked = rd_kafka_NewTopic_new(topic, partitions, -1, reason, sizeof reason);
    if (!asked) return fm_fail(error, FM_E_FATAL, "cannot create the topic '%s': %s", topic, reason);
    for (; settings->name; settings++)
        rd_kafka_NewTopic_set_config(asked, settings->name, settings->value);
    request sent = prepare(cluster, CHANGE_TIMEOUT_MS);
    rd_kafka_CreateTopics(cluster->admin, &asked, 1, sent.options, sent.queue);
    rd_kafka_NewTopic_destroy(asked);
    return conclude_change(cluster, sent, "create", topic, RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS, error);
}

bool fm_admin_grow(fm_cluster *cluster, const char *topic, int32_t partitions, fm_error *error) {
    char reason[256];
    rd_kafka_NewPartitions_t *asked =
        rd_kafka_NewPartitions_new(topic, (size_t)partitions, reason, sizeof reason);
    if (!asked)
        return fm_fail(error, FM_E_FATAL, "cannot add partitions to the topic '%s': %s", topic, reason);
    request sent = prepare(cluster, CHANGE_TIMEOUT_MS);
    rd_kafka_CreatePartitions(cluster->admin, &asked, 1, sent.options, sent.queue);
    rd_kafka_NewPartitions_destroy(asked);
    return conclude_change(cluster, sent, "add partitions to", topic, RD_KAFKA_RESP_ERR_INVALID_PARTITIONS,
                           error);
}

bool fm_admin_trim(fm_cluster *cluster, const rd_kafka_topic_partition_list_t *offsets, fm_error *error) {
    request sent = prepare(cluster, FM_REQUEST_TIMEOUT_MS);
    rd_kafka_DeleteRecords_t *asked = rd_kafka_DeleteRecords_new(offsets);
    rd_kafka_DeleteRecords(cluster->admin, &asked, 1, sent.options, sent.queue);
    rd_kafka_DeleteRecords_destroy(asked);

    rd_kafka_event_t *reply = await(sent);
    rd_kafka_resp_err_t code = rd_kafka_event_error(reply);
    const rd_kafka_topic_partition_list_t *results =
        code ? NULL : rd_kafka_DeleteRecords_result_offsets(reply);
    for (int i = 0; results && i < results->cnt && !code; i++)
        code = results->elems[i].err;
    rd_kafka_event_destroy(reply);
    return !code ||
           fm_trouble_fail(cluster, error, code, "delete records from '%s'", offsets->elems[0].topic);
}
