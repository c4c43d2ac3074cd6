#include "worker/kafka/standing.h"

#include "worker/kafka/offset_note.h"
#include "worker/kafka/topics.h"
#include "worker/kafka/trouble.h"

typedef rd_kafka_topic_partition_list_t partition_list;

static bool list_partitions(fm_cluster *cluster, partition_list *list, fm_error *error) {
    fm_texts inputs = cluster->pipeline->input.topics;
    int32_t count = 0;
    for (size_t i = 0; i < inputs.count; i++) {
        fm_topic input = {.name = inputs.items[i].data};
        if (!fm_topics_find_input(cluster, &input, error)) return false;
        rd_kafka_topic_partition_list_add_range(list, input.name, 0, input.partitions - 1);
    }
    return !fm_pipeline_hands_over(cluster->pipeline) ||
           (fm_cluster_partitions(cluster, cluster->admin, cluster->repartition_topic, &count, error) &&
            (!count || fm_cluster_list(cluster, cluster->repartition_topic, list, error)));
}

static bool has_any_offset(const partition_list *committed, const char *topic) {
    for (int i = 0; i < committed->cnt; i++)
        if (committed->elems[i].offset >= 0 && strcmp(committed->elems[i].topic, topic) == 0) return true;
    return false;
}

static fm_partition_standing standing_of(const fm_cluster *cluster, const partition_list *committed,
                                         int index, int64_t first, int64_t end) {
    const fm_pipeline *pipeline = cluster->pipeline;
    const rd_kafka_topic_partition_t *offset = &committed->elems[index];
    bool is_input = strcmp(offset->topic, cluster->repartition_topic) != 0;
    bool keeps_groups = pipeline->stateful_merge && is_input != fm_pipeline_hands_over(pipeline);
    bool starts_at_end = is_input && offset->offset < 0 && pipeline->input.start_from == FM_START_LATEST &&
                         !has_any_offset(committed, offset->topic);
    return (fm_partition_standing){.partition = offset->partition,
                                   .committed = offset->offset,
                                   .end = end,
                                   .lag = starts_at_end ? 0 : FM_MAX(0, end - FM_MAX(offset->offset, first)),
                                   .open_groups = keeps_groups ? fm_offset_note_read(offset).open_groups
                                                               : FM_GROUPS_UNKNOWN};
}

static bool read_partitions(fm_cluster *cluster, rd_kafka_t *outsider, fm_standing *standing,
                            fm_error *error) {
    partition_list *committed = rd_kafka_topic_partition_list_new(0);
    bool is_read = list_partitions(cluster, committed, error);
    partition_list *firsts = rd_kafka_topic_partition_list_copy(committed);
    partition_list *ends = rd_kafka_topic_partition_list_copy(committed);
    is_read = is_read && fm_cluster_committed(cluster, outsider, committed, error) &&
              fm_cluster_watermarks(cluster, cluster->admin, firsts, RD_KAFKA_OFFSET_BEGINNING, error) &&
              fm_cluster_watermarks(cluster, cluster->admin, ends, RD_KAFKA_OFFSET_END, error);
    for (int i = 0; is_read && i < committed->cnt; i++) {
        fm_partition_standing one =
            standing_of(cluster, committed, i, firsts->elems[i].offset, ends->elems[i].offset);
        one.topic = fm_arena_copy(&standing->arena, fm_str_of(committed->elems[i].topic));
        FM_ARENA_PUSH(&standing->arena, standing->partitions, one);
    }
    fm_partition_list_destroy(committed);
    fm_partition_list_destroy(firsts);
    fm_partition_list_destroy(ends);
    return is_read;
}

static void take_member(fm_standing *standing, const rd_kafka_MemberDescription_t *described) {
    fm_arena *arena = &standing->arena;
    const partition_list *assigned =
        rd_kafka_MemberAssignment_partitions(rd_kafka_MemberDescription_assignment(described));
    fm_member_standing *member = &standing->members[standing->member_count++];
    *member = (fm_member_standing){
        .id = fm_arena_copy(arena, fm_str_of(rd_kafka_MemberDescription_consumer_id(described))),
        .client_id = fm_arena_copy(arena, fm_str_of(rd_kafka_MemberDescription_client_id(described))),
        .host = fm_arena_copy(arena, fm_str_of(rd_kafka_MemberDescription_host(described))),
        .instance_id =
            fm_arena_copy(arena, fm_str_of(rd_kafka_MemberDescription_group_instance_id(described))),
        .partitions = assigned ? assigned->cnt : 0};
    /* Java's way to write an address. */
    if (fm_str_starts_with(member->host, FM_STR("/"))) member->host = fm_str_of(member->host.data + 1);
    for (size_t i = 0; assigned && i < standing->partitions.count; i++) {
        fm_partition_standing *one = &standing->partitions.items[i];
        if (rd_kafka_topic_partition_list_find(assigned, one->topic.data, one->partition))
            one->member = member;
    }
}

static rd_kafka_resp_err_t take_group(fm_standing *standing,
                                      const rd_kafka_ConsumerGroupDescription_t *group) {
    const rd_kafka_error_t *refusal = rd_kafka_ConsumerGroupDescription_error(group);
    if (refusal) return rd_kafka_error_code(refusal);
    size_t count = rd_kafka_ConsumerGroupDescription_member_count(group);
    rd_kafka_consumer_group_state_t state = rd_kafka_ConsumerGroupDescription_state(group);
    /* Kafka calls a group dead that it has never seen. */
    standing->state = rd_kafka_consumer_group_state_name(
        state == RD_KAFKA_CONSUMER_GROUP_STATE_DEAD ? RD_KAFKA_CONSUMER_GROUP_STATE_EMPTY : state);
    standing->members = FM_ARENA_ARRAY(&standing->arena, fm_member_standing, count);
    for (size_t i = 0; i < count; i++)
        take_member(standing, rd_kafka_ConsumerGroupDescription_member(group, i));
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static bool read_members(fm_cluster *cluster, fm_standing *standing, fm_error *error) {
    rd_kafka_event_t *reply = fm_admin_describe_group(cluster);
    rd_kafka_resp_err_t code = rd_kafka_event_error(reply);
    size_t count = 0;
    const rd_kafka_ConsumerGroupDescription_t **groups =
        code ? NULL : rd_kafka_DescribeConsumerGroups_result_groups(reply, &count);
    if (!code) code = count ? take_group(standing, groups[0]) : RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND;
    rd_kafka_event_destroy(reply);
    return !code || fm_trouble_fail(cluster, error, code, "describe the group '%s'",
                                    cluster->pipeline->input.group.data);
}

bool fm_standing_read(fm_cluster *cluster, fm_standing *standing, fm_error *error) {
    *standing = (fm_standing){.arena = standing->arena};
    rd_kafka_conf_t *conf = fm_client_configure(cluster->pipeline, FM_CLIENT_MEMBER, error);
    if (!conf) return false;
    /* Else a killed worker's open transaction would hold the answer back. */
    fm_client_set(conf, "isolation.level", "read_uncommitted");
    fm_client_context context = {.cluster = cluster};
    rd_kafka_t *outsider = fm_client_open(&context, FM_CLIENT_MEMBER, conf, error);
    if (!outsider) return false;
    /* In this order: librdkafka can hang when it describes a group that has no coordinator yet. */
    bool is_read =
        read_partitions(cluster, outsider, standing, error) && read_members(cluster, standing, error);
    rd_kafka_destroy_flags(outsider, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    return is_read;
}
