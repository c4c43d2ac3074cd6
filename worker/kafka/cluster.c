#include "worker/kafka/cluster.h"

#include "worker/kafka/oauth.h"
#include "worker/kafka/trouble.h"

static const char *internal_topic(fm_cluster *cluster, const char *suffix) {
    return fm_arena_printf(&cluster->arena, "%.*s.%s", FM_STR_ARG(cluster->pipeline->input.group), suffix)
        .data;
}

fm_cluster *fm_cluster_new(const fm_pipeline *pipeline, fm_error *error) {
    rd_kafka_conf_t *conf = fm_client_configure(pipeline, FM_CLIENT_ADMIN, error);
    if (!conf) return NULL;
    fm_cluster *cluster = FM_NEW(fm_cluster);
    cluster->pipeline = pipeline;
    cluster->context.cluster = cluster;
    cluster->oauth = fm_oauth_new(pipeline);
    cluster->state_topic = internal_topic(cluster, "state");
    cluster->repartition_topic = internal_topic(cluster, "repartition");
    cluster->replayed_topic = internal_topic(cluster, "replayed");
    pthread_mutex_init(&cluster->lock, NULL);
    rd_kafka_conf_get(conf, "bootstrap.servers", cluster->address, &(size_t){sizeof cluster->address - 1});
    if ((cluster->admin = fm_client_open(&cluster->context, FM_CLIENT_ADMIN, conf, error))) return cluster;
    fm_cluster_destroy(cluster);
    return NULL;
}

void fm_cluster_destroy(fm_cluster *cluster) {
    if (!cluster) return;
    if (cluster->admin) rd_kafka_destroy(cluster->admin);
    fm_oauth_destroy(cluster->oauth);
    pthread_mutex_destroy(&cluster->lock);
    fm_arena_free(&cluster->arena);
    free(cluster);
}

static rd_kafka_resp_err_t ask_metadata(rd_kafka_t *client, const char *topic,
                                        const struct rd_kafka_metadata **metadata) {
    rd_kafka_topic_t *handle = rd_kafka_topic_new(client, topic, NULL);
    rd_kafka_resp_err_t code = handle ? rd_kafka_metadata(client, 0, handle, metadata, FM_REQUEST_TIMEOUT_MS)
                                      : rd_kafka_last_error();
    if (handle) rd_kafka_topic_destroy(handle);
    return code;
}

bool fm_cluster_placement(fm_cluster *cluster, const char *topic, fm_placement *placement, fm_error *error) {
    const struct rd_kafka_metadata *metadata = NULL;
    rd_kafka_resp_err_t code = ask_metadata(cluster->admin, topic, &metadata);
    if (!metadata) return fm_trouble_fail(cluster, error, code, "look up the topic '%s'", topic);
    bool has_partition = metadata->topic_cnt && metadata->topics[0].partition_cnt;
    *placement =
        (fm_placement){has_partition ? metadata->topics[0].partitions[0].replica_cnt : 1,
                       metadata->orig_broker_id < 0 && metadata->broker_cnt ? metadata->brokers[0].id
                                                                            : metadata->orig_broker_id};
    rd_kafka_metadata_destroy(metadata);
    return true;
}

static bool lacks_leader(const struct rd_kafka_metadata *metadata, int32_t partition) {
    for (int i = 0; metadata->topic_cnt && i < metadata->topics[0].partition_cnt; i++)
        if (metadata->topics[0].partitions[i].id == partition)
            return metadata->topics[0].partitions[i].leader < 0;
    return false;
}

bool fm_cluster_sort_out_leaderless(fm_cluster *cluster, rd_kafka_topic_partition_list_t *list,
                                    rd_kafka_topic_partition_list_t *leaderless, fm_error *error) {
    for (int i = list->cnt; i > 0;) {
        const struct rd_kafka_metadata *metadata = NULL;
        rd_kafka_resp_err_t code = ask_metadata(cluster->admin, list->elems[i - 1].topic, &metadata);
        if (!metadata)
            return fm_trouble_fail(cluster, error, code, "look up the topic '%s'", list->elems[i - 1].topic);
        for (bool is_same_topic = true; is_same_topic;) {
            const rd_kafka_topic_partition_t *one = &list->elems[--i];
            is_same_topic = i && strcmp(one->topic, one[-1].topic) == 0;
            if (!lacks_leader(metadata, one->partition)) continue;
            rd_kafka_topic_partition_list_add(leaderless, one->topic, one->partition);
            rd_kafka_topic_partition_list_del_by_idx(list, i);
        }
        rd_kafka_metadata_destroy(metadata);
    }
    return true;
}

bool fm_cluster_offset_at(fm_cluster *cluster, const char *topic, int32_t partition, int64_t time_ms,
                          int64_t *offset, fm_error *error) {
    int32_t count;
    *offset = INT64_MAX;
    if (!fm_cluster_partitions(cluster, cluster->admin, topic, &count, error)) return false;
    if (partition >= count) return true;
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, topic, partition)->offset = FM_MAX(time_ms, 0);
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(cluster->admin, list, FM_REQUEST_TIMEOUT_MS);
    if (!code) code = list->elems[0].err;
    if (!code && list->elems[0].offset >= 0) *offset = list->elems[0].offset;
    rd_kafka_topic_partition_list_destroy(list);
    return !code || fm_trouble_fail(cluster, error, code, "look up the offsets of '%s'", topic);
}

bool fm_cluster_partitions(fm_cluster *cluster, rd_kafka_t *client, const char *topic, int32_t *count,
                           fm_error *error) {
    const struct rd_kafka_metadata *metadata = NULL;
    rd_kafka_resp_err_t code = ask_metadata(client, topic, &metadata);
    if (metadata) {
        code = metadata->topic_cnt ? metadata->topics[0].err : RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
        *count = code ? 0 : metadata->topics[0].partition_cnt;
        rd_kafka_metadata_destroy(metadata);
    }
    if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) *count = -1;
    return !code || code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
           code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
           fm_trouble_fail(cluster, error, code, "look up the topic '%s'", topic);
}

bool fm_cluster_list(fm_cluster *cluster, const char *topic, rd_kafka_topic_partition_list_t *list,
                     fm_error *error) {
    int32_t count = 0;
    if (!fm_cluster_partitions(cluster, cluster->admin, topic, &count, error)) return false;
    if (count > 0) rd_kafka_topic_partition_list_add_range(list, topic, 0, count - 1);
    return count > 0 || fm_trouble_fail(cluster, error,
                                        count ? RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED
                                              : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART,
                                        "look up the topic '%s'", topic);
}

static void forget_offsets(rd_kafka_topic_partition_list_t *list, int64_t offset) {
    for (int i = 0; i < list->cnt; i++) {
        list->elems[i].offset = offset;
        list->elems[i].err = RD_KAFKA_RESP_ERR_NO_ERROR;
    }
}

/* Older versions of librdkafka keep asking a former leader. */
static void refresh_leaders(fm_cluster *cluster, rd_kafka_t *client,
                            const rd_kafka_topic_partition_list_t *list) {
    int32_t count;
    fm_error ignored;
    for (int i = 0; i < list->cnt; i++)
        if ((i == 0 || strcmp(list->elems[i].topic, list->elems[i - 1].topic) != 0) &&
            !fm_cluster_partitions(cluster, client, list->elems[i].topic, &count, &ignored))
            return;
}

bool fm_cluster_watermarks(fm_cluster *cluster, rd_kafka_t *client, rd_kafka_topic_partition_list_t *list,
                           int64_t which, fm_error *error) {
    if (!list->cnt) return true;
    forget_offsets(list, which);
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(client, list, FM_REQUEST_TIMEOUT_MS);
    const rd_kafka_topic_partition_t *failed = &list->elems[0];
    for (int i = 0; i < list->cnt && !code; i++) {
        failed = &list->elems[i];
        code = failed->err || failed->offset >= 0 ? failed->err : RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    }
    if (!code) return true;
    refresh_leaders(cluster, client, list);
    return fm_trouble_fail(cluster, error, code, "look up the offsets of '%s'", failed->topic);
}

bool fm_cluster_committed(fm_cluster *cluster, rd_kafka_t *member, rd_kafka_topic_partition_list_t *list,
                          fm_error *error) {
    if (!list->cnt) return true;
    forget_offsets(list, RD_KAFKA_OFFSET_INVALID);
    rd_kafka_resp_err_t code = rd_kafka_committed(member, list, FM_REQUEST_TIMEOUT_MS);
    for (int i = 0; i < list->cnt && !code; i++)
        code = list->elems[i].err;
    return !code || fm_trouble_fail(cluster, error, code, "read the offsets of the group '%s'",
                                    cluster->pipeline->input.group.data);
}

void fm_partition_list_destroy(rd_kafka_topic_partition_list_t *list) {
    if (list) rd_kafka_topic_partition_list_destroy(list);
}
