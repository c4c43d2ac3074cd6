#include "worker/kafka/membership.h"

#include "worker/kafka/topics.h"
#include "worker/kafka/trouble.h"
#include "worker/monitor/log_throttle.h"
#include "worker/system/clock.h"

enum { LEAVE_TIMEOUT_MS = 5000 };

static void on_rebalance(rd_kafka_t *client, rd_kafka_resp_err_t event,
                         rd_kafka_topic_partition_list_t *partitions, void *opaque) {
    const fm_membership_listener *listener =
        &((fm_membership *)((fm_client_context *)opaque)->owner)->listener;
    bool is_assigned = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    if (listener->context && is_assigned) listener->assigned(listener->context, partitions);
    if (listener->context && !is_assigned)
        listener->revoked(listener->context, partitions, rd_kafka_assignment_lost(client));

    /* The group's protocol goes by what it assigned, whatever this client is told to fetch. */
    rd_kafka_topic_partition_list_t *none = rd_kafka_topic_partition_list_new(0);
    const char *protocol = rd_kafka_rebalance_protocol(client);
    rd_kafka_error_t *error = NULL;
    if (!protocol || strcmp(protocol, "COOPERATIVE") != 0)
        rd_kafka_assign(client, is_assigned ? none : NULL);
    else
        error = is_assigned ? rd_kafka_incremental_assign(client, none)
                            : rd_kafka_incremental_unassign(client, none);
    if (error) rd_kafka_error_destroy(error);
    rd_kafka_topic_partition_list_destroy(none);
}

fm_membership *fm_membership_new(fm_cluster *cluster, const char *instance_id, fm_error *error) {
    rd_kafka_conf_t *conf = fm_client_configure(cluster->pipeline, FM_CLIENT_MEMBER, error);
    if (!conf) return NULL;
    fm_membership *membership = FM_NEW(fm_membership);
    membership->context = (fm_client_context){cluster, membership};
    if (instance_id) fm_client_set(conf, "group.instance.id", "%s", instance_id);
    rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
    if (!(membership->client = fm_client_open(&membership->context, FM_CLIENT_MEMBER, conf, error))) {
        free(membership);
        return NULL;
    }
    rd_kafka_poll_set_consumer(membership->client);
    return membership;
}

/* Older versions of librdkafka can hang here for good. */
static bool leave(rd_kafka_t *client) {
    rd_kafka_queue_t *queue = rd_kafka_queue_new(client);
    rd_kafka_error_t *error = rd_kafka_consumer_close_queue(client, queue);
    for (int64_t until_ms = fm_uptime_ms() + LEAVE_TIMEOUT_MS;
         !error && !rd_kafka_consumer_closed(client) && fm_uptime_ms() < until_ms;) {
        rd_kafka_message_t *event = rd_kafka_consume_queue(queue, 5);
        if (event) rd_kafka_message_destroy(event);
    }
    if (error) rd_kafka_error_destroy(error);
    rd_kafka_queue_destroy(queue);
    return rd_kafka_consumer_closed(client);
}

void fm_membership_destroy(fm_membership *membership) {
    if (!membership) return;
    membership->listener.context = NULL;
    /* A client that cannot leave is left to the end of the process. */
    if (membership->has_joined && !leave(membership->client)) return;
    rd_kafka_destroy_flags(membership->client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    free(membership);
}

static rd_kafka_topic_partition_list_t *subscription_of(const fm_cluster *cluster) {
    fm_texts inputs = cluster->pipeline->input.topics;
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new((int)inputs.count + 1);
    for (size_t i = 0; i < inputs.count; i++)
        rd_kafka_topic_partition_list_add(topics, inputs.items[i].data, RD_KAFKA_PARTITION_UA);
    if (fm_pipeline_hands_over(cluster->pipeline))
        rd_kafka_topic_partition_list_add(topics, cluster->repartition_topic, RD_KAFKA_PARTITION_UA);
    return topics;
}

bool fm_membership_digest(fm_cluster *cluster, char digest[FM_RULE_DIGEST_BYTES], fm_error *error) {
    rd_kafka_topic_partition_list_t *topics = subscription_of(cluster);
    rd_kafka_topic_partition_list_sort(topics, NULL, NULL);
    fm_buffer text = {0};
    bool is_known = true;
    for (int i = 0; is_known && i < topics->cnt; i++) {
        int32_t count = 0;
        is_known = fm_cluster_partitions(cluster, cluster->admin, topics->elems[i].topic, &count, error);
        fm_buffer_printf(&text, "%s %d\n", topics->elems[i].topic, count);
    }
    fm_rule_digest(fm_buffer_text(&text), digest);
    fm_buffer_free(&text);
    rd_kafka_topic_partition_list_destroy(topics);
    return is_known;
}

bool fm_membership_join(fm_membership *membership, fm_membership_listener listener, fm_error *error) {
    rd_kafka_topic_partition_list_t *topics = subscription_of(membership->context.cluster);
    membership->listener = listener;
    rd_kafka_resp_err_t code = rd_kafka_subscribe(membership->client, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    membership->has_joined = !code;
    return !code || fm_fail(error, FM_E_FATAL, "cannot join the group: %s", rd_kafka_err2str(code));
}

bool fm_membership_poll(fm_membership *membership, int timeout_ms, fm_error *error) {
    fm_cluster *cluster = membership->context.cluster;
    const char *group = cluster->pipeline->input.group.data;
    char reason[512];
    for (rd_kafka_message_t *event; (event = rd_kafka_consumer_poll(membership->client, timeout_ms));
         timeout_ms = 0) {
        bool is_refusal = fm_trouble_is_refusal(event->err);
        fm_error_set(error, FM_E_FATAL, "in the group '%s': %s", group, rd_kafka_message_errstr(event));
        rd_kafka_message_destroy(event);
        if (is_refusal) return false;
        fm_log_throttled(FM_LOG_WARNING, "errors in the group", 1, error->message);
    }
    rd_kafka_resp_err_t fatal = rd_kafka_fatal_error(membership->client, reason, sizeof reason);
    if (fatal == RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID)
        return fm_fail(error, FM_E_FATAL, "another worker in the group '%s' has this --instance-id", group);
    if (fatal) return fm_fail(error, FM_E_FATAL, "in the group '%s': %s", group, reason);
    return fm_trouble_check(cluster, error);
}

rd_kafka_consumer_group_metadata_t *fm_membership_proof(fm_membership *membership) {
    /* In this order: a member that knows it is lost has no id, and brokers do not check those. */
    rd_kafka_consumer_group_metadata_t *proof = rd_kafka_consumer_group_metadata(membership->client);
    if (!proof || !rd_kafka_assignment_lost(membership->client)) return proof;
    rd_kafka_consumer_group_metadata_destroy(proof);
    return NULL;
}
