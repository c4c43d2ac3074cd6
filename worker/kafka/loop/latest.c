/* `start_from: latest`. The owner of a topic's partition 0 commits the ends of all its partitions at once, so
 * a partition with no offset in a topic that has some was added later. */
#include "worker/kafka/loop/loop.h"
#include "worker/kafka/trouble.h"
#include "worker/monitor/log.h"

static bool commit_ends(fm_loop *loop, rd_kafka_topic_partition_list_t *all) {
    fm_cluster *cluster = loop->cluster;
    if (!fm_cluster_watermarks(cluster, cluster->admin, all, RD_KAFKA_OFFSET_END, &loop->error)) return false;
    rd_kafka_resp_err_t code = rd_kafka_commit(loop->membership->client, all, 0);
    if (code)
        return fm_trouble_fail(cluster, &loop->error, code, "commit the end of '%s'", all->elems[0].topic);
    fm_log(FM_LOG_INFO, "starting at the end of %s", all->elems[0].topic);
    return true;
}

/* Leaves `offset` as it is if the topic still has no offsets. */
static bool settle(fm_loop *loop, rd_kafka_topic_partition_t *offset, bool *is_settled) {
    rd_kafka_topic_partition_list_t *all = rd_kafka_topic_partition_list_new(0);
    bool is_sound = fm_cluster_list(loop->cluster, offset->topic, all, &loop->error) &&
                    fm_cluster_committed(loop->cluster, loop->membership->client, all, &loop->error);
    bool has_offsets = false;
    for (int i = 0; is_sound && i < all->cnt; i++)
        has_offsets = has_offsets || all->elems[i].offset >= 0;
    if (is_sound && !has_offsets && offset->partition == 0) is_sound = has_offsets = commit_ends(loop, all);
    if (is_sound && has_offsets && offset->partition < all->cnt)
        offset->offset = all->elems[offset->partition].offset;
    *is_settled = *is_settled && has_offsets;
    rd_kafka_topic_partition_list_destroy(all);
    return is_sound;
}

bool fm_latest_settle(fm_loop *loop, rd_kafka_topic_partition_list_t *committed, bool *is_settled) {
    for (int i = 0; loop->pipeline->input.start_from == FM_START_LATEST && i < committed->cnt; i++) {
        rd_kafka_topic_partition_t *offset = &committed->elems[i];
        if (offset->offset < 0 && fm_assignment_find(loop, offset)->is_input &&
            !settle(loop, offset, is_settled))
            return false;
    }
    return true;
}
