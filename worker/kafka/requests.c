#include "worker/kafka/requests.h"

#include "worker/kafka/leader_epoch.h"

#include <stdio.h>

_Static_assert(FM_OFFSET_END == RD_KAFKA_OFFSET_END && FM_OFFSET_BEGINNING == RD_KAFKA_OFFSET_BEGINNING &&
                   FM_NO_OFFSET == RD_KAFKA_OFFSET_INVALID,
               "offsets pass between the two as they are");

rd_kafka_topic_partition_list_t *fm_partitions_to_kafka(const fm_partitions *list) {
    rd_kafka_topic_partition_list_t *made = rd_kafka_topic_partition_list_new((int)list->count);
    for (size_t i = 0; i < list->count; i++) {
        const fm_topic_partition *one = &list->items[i];
        rd_kafka_topic_partition_t *added =
            rd_kafka_topic_partition_list_add(made, one->topic, one->partition);
        added->offset = one->offset;
        fm_epoch_set(added, one->leader_epoch);
        added->metadata_size = strlen(one->metadata);
        /* The list frees it. */
        if (added->metadata_size)
            added->metadata = memcpy(fm_alloc(added->metadata_size), one->metadata, added->metadata_size);
    }
    return made;
}

fm_partitions fm_partitions_from_kafka(const rd_kafka_topic_partition_list_t *list) {
    fm_partitions made = {0};
    for (int i = 0; i < list->cnt; i++)
        fm_partitions_add(&made, list->elems[i].topic, list->elems[i].partition);
    return made;
}

const struct rd_kafka_metadata *fm_request_metadata(rd_kafka_t *client, const char *topic, fm_error *error) {
    const struct rd_kafka_metadata *metadata = NULL;
    rd_kafka_topic_t *handle = rd_kafka_topic_new(client, topic, NULL);
    rd_kafka_resp_err_t code = handle ? rd_kafka_metadata(client, 0, handle, &metadata, FM_REQUEST_TIMEOUT_MS)
                                      : rd_kafka_last_error();
    if (handle) rd_kafka_topic_destroy(handle);
    if (!metadata) fm_errors_fail(fm_client_errors(client), error, code, "look up the topic '%s'", topic);
    return metadata;
}

bool fm_request_partitions(rd_kafka_t *client, const char *topic, int32_t *count, fm_partitions *leaderless,
                           fm_error *error) {
    const struct rd_kafka_metadata *metadata = fm_request_metadata(client, topic, error);
    if (!metadata) return false;
    rd_kafka_resp_err_t code =
        metadata->topic_cnt ? metadata->topics[0].err : RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    *count = !code                                                  ? metadata->topics[0].partition_cnt
             : code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ? -1
                                                                    : 0;
    for (int i = 0; leaderless && i < *count; i++)
        if (metadata->topics[0].partitions[i].leader < 0)
            fm_partitions_add(leaderless, topic, metadata->topics[0].partitions[i].id);
    rd_kafka_metadata_destroy(metadata);
    return !code || code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
           code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
           fm_errors_fail(fm_client_errors(client), error, code, "look up the topic '%s'", topic);
}

/* Older versions of librdkafka keep asking a former leader. */
static void refresh_leaders(rd_kafka_t *client, const fm_partitions *list) {
    for (size_t i = 0; i < list->count; i++)
        if ((i == 0 || strcmp(list->items[i].topic, list->items[i - 1].topic) != 0) &&
            !fm_request_partitions(client, list->items[i].topic, &(int32_t){0}, NULL, &(fm_error){0}))
            return;
}

/* With only the names, and each offset as it is or invalid. */
static rd_kafka_topic_partition_list_t *question(const fm_partitions *list, bool keeps_offsets) {
    rd_kafka_topic_partition_list_t *asked = rd_kafka_topic_partition_list_new((int)list->count);
    for (size_t i = 0; i < list->count; i++)
        rd_kafka_topic_partition_list_add(asked, list->items[i].topic, list->items[i].partition)->offset =
            keeps_offsets ? list->items[i].offset : RD_KAFKA_OFFSET_INVALID;
    return asked;
}

bool fm_request_offsets(rd_kafka_t *client, fm_partitions *list, fm_error *error) {
    if (!list->count) return true;
    rd_kafka_topic_partition_list_t *asked = question(list, true);
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(client, asked, FM_REQUEST_TIMEOUT_MS);
    const char *failed_topic = list->items[0].topic;
    for (size_t i = 0; i < list->count && !code; i++) {
        fm_topic_partition *one = &list->items[i];
        const rd_kafka_topic_partition_t *answer = &asked->elems[i];
        code = answer->err || answer->offset >= 0 || one->offset >= 0
                   ? answer->err
                   : RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
        failed_topic = one->topic;
        one->offset = answer->offset;
    }
    rd_kafka_topic_partition_list_destroy(asked);
    if (!code) return true;
    refresh_leaders(client, list);
    return fm_errors_fail(fm_client_errors(client), error, code, "look up the offsets of '%s'", failed_topic);
}

bool fm_request_committed(rd_kafka_t *client, fm_partitions *list, fm_error *error) {
    if (!list->count) return true;
    rd_kafka_topic_partition_list_t *asked = question(list, false);
    rd_kafka_resp_err_t code = rd_kafka_committed(client, asked, FM_REQUEST_TIMEOUT_MS);
    for (size_t i = 0; i < list->count && !code; i++) {
        fm_topic_partition *one = &list->items[i];
        const rd_kafka_topic_partition_t *answer = &asked->elems[i];
        code = answer->err;
        one->offset = answer->offset < 0 ? FM_NO_OFFSET : answer->offset;
        one->leader_epoch = fm_epoch_of_offset(answer);
        snprintf(one->metadata, sizeof one->metadata, "%.*s", (int)answer->metadata_size,
                 answer->metadata ? (const char *)answer->metadata : "");
    }
    rd_kafka_topic_partition_list_destroy(asked);
    return !code ||
           fm_errors_fail(fm_client_errors(client), error, code, "read the offsets of the group '%s'",
                          fm_client_context_of(client)->pipeline->input.group.data);
}
