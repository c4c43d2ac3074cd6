#include "worker/runtime/cluster.h"

#include "core/pipeline/segments.h"

static const char *internal_topic(fm_cluster *cluster, const char *suffix) {
    return fm_arena_printf(&cluster->arena, "%.*s.%s", FM_STR_ARG(cluster->pipeline->input.group), suffix)
        .data;
}

fm_cluster *fm_cluster_new(const fm_pipeline *pipeline, fm_ports *ports) {
    fm_cluster *cluster = FM_NEW(fm_cluster);
    *cluster =
        (fm_cluster){pipeline, ports, ports->clock, ports->admin, .stateful_stage = pipeline->stateful_stage};
    cluster->repartitions = fm_pipeline_repartitions(pipeline);
    cluster->state_topic = internal_topic(cluster, "state");
    cluster->repartition_topic = internal_topic(cluster, "repartition");
    cluster->replayed_topic = internal_topic(cluster, "replayed");
    return cluster;
}

void fm_cluster_destroy(fm_cluster *cluster) {
    if (cluster) fm_arena_free(&cluster->arena);
    free(cluster);
}

bool fm_cluster_partitions(fm_cluster *cluster, const char *topic, int32_t *count, fm_error *error) {
    return cluster->admin->metadata(cluster->admin, topic, count, NULL, error);
}

bool fm_cluster_list(fm_cluster *cluster, const char *topic, fm_partitions *list, fm_error *error) {
    int32_t count;
    if (!fm_cluster_partitions(cluster, topic, &count, error)) return false;
    fm_partitions_add_topic(list, topic, count);
    return count > 0 ||
           fm_fail(error, count ? FM_E_FATAL : FM_E_UNAVAILABLE, "cannot look up the topic '%s': %s", topic,
                   count ? "Topic authorization failed" : "it does not exist");
}

bool fm_cluster_offsets(fm_cluster *cluster, fm_partitions *list, int64_t which, fm_error *error) {
    for (size_t i = 0; i < list->count; i++)
        list->items[i].offset = which;
    return !list->count || cluster->admin->list_offsets(cluster->admin, list, error);
}

bool fm_cluster_offset_at(fm_cluster *cluster, const char *topic, int32_t partition, int64_t time_ms,
                          int64_t *offset, fm_error *error) {
    int32_t count;
    fm_topic_partition one = {.topic = topic, .partition = partition, .offset = FM_OFFSET_END};
    bool is_known = fm_cluster_partitions(cluster, topic, &count, error) &&
                    (partition >= count ||
                     fm_cluster_offsets(cluster, &(fm_partitions){&one, 1, 1}, FM_MAX(time_ms, 0), error));
    *offset = one.offset < 0 ? INT64_MAX : one.offset;
    return is_known;
}

bool fm_cluster_leaderless(fm_cluster *cluster, const fm_partitions *list, fm_partitions *leaderless,
                           fm_error *error) {
    int32_t count;
    for (size_t i = 0; i < list->count; i++)
        if ((!i || strcmp(list->items[i].topic, list->items[i - 1].topic) != 0) &&
            !cluster->admin->metadata(cluster->admin, list->items[i].topic, &count, leaderless, error))
            return false;
    return true;
}

bool fm_cluster_committed(fm_cluster *cluster, fm_partitions *list, fm_error *error) {
    fm_group_member *outsider = cluster->ports->new_member(cluster->ports, NULL, error);
    if (!outsider) return false;
    bool is_known = outsider->committed(outsider, list, error);
    /* A refusal to name the group's coordinator looks like a timeout, until the client is polled. */
    fm_error refusal;
    if (!is_known && !outsider->poll(outsider, 0, &refusal)) *error = refusal;
    outsider->destroy(outsider);
    return is_known;
}
