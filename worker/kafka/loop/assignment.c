/* The partitions that the group has given this loop. */
#include "worker/kafka/loop/loop.h"
#include "worker/monitor/log.h"

#include <stdio.h>

enum { MOST_NAMED_PARTITIONS = 24 };

fm_partition *fm_assignment_find(const fm_loop *loop, const rd_kafka_topic_partition_t *name) {
    for (size_t i = 0; i < loop->partitions.count; i++) {
        fm_partition *partition = loop->partitions.items[i];
        if (partition->number == name->partition && strcmp(partition->topic, name->topic) == 0)
            return partition;
    }
    return NULL;
}

bool fm_assignment_is_active(const fm_loop *loop) {
    for (size_t i = 0; i < loop->partitions.count; i++)
        if (loop->partitions.items[i]->state == FM_PARTITION_ASSIGNED ||
            loop->partitions.items[i]->state == FM_PARTITION_RESTORING)
            return false;
    return !loop->state_reader;
}

rd_kafka_topic_partition_list_t *fm_assignment_list(const fm_loop *loop, fm_partition_state state) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)loop->partitions.count);
    for (size_t i = 0; i < loop->partitions.count; i++) {
        const fm_partition *partition = loop->partitions.items[i];
        if (partition->state == state)
            rd_kafka_topic_partition_list_add(list, partition->topic, partition->number);
    }
    rd_kafka_topic_partition_list_sort(list, NULL, NULL);
    return list;
}

static void publish_change(fm_series series, double *published, double value) {
    fm_metric_add(series, value - *published);
    *published = value;
}

void fm_assignment_publish(fm_loop *loop) {
    if (!loop->pipeline->stateful_merge) return;
    size_t groups = 0;
    for (size_t i = 0; i < loop->partitions.count; i++)
        if (loop->partitions.items[i]->lane) groups += fm_lane_open_groups(loop->partitions.items[i]->lane);
    publish_change(FM_SERIES(OPEN_GROUPS, loop->pipeline->stateful_merge->name.data), &loop->published_groups,
                   (double)groups);
    publish_change(FM_SERIES(RESTORE_REMAINING, NULL), &loop->published_remaining,
                   loop->state_reader ? (double)fm_reader_remaining(loop->state_reader) : 0);
}

static void deactivate(fm_loop *loop, fm_partition *partition) {
    if (partition->cursor) fm_reader_close(loop->reader, partition->cursor);
    if (partition->lane) fm_stream_drop_lane(loop->engine, partition->lane);
    partition->cursor = NULL;
    partition->lane = NULL;
    partition->state = FM_PARTITION_ASSIGNED;
    partition->has_accepted_loss = false;
}

void fm_assignment_rewind(fm_loop *loop) {
    for (size_t i = 0; i < loop->partitions.count; i++)
        deactivate(loop, loop->partitions.items[i]);
    fm_reader_destroy(loop->state_reader);
    fm_engine_destroy(loop->engine);
    fm_outbox_drop(loop->outbox);
    loop->state_reader = NULL;
    loop->engine = NULL;
    loop->transaction = (fm_transaction){0};
    fm_metric_add(FM_SERIES(RECOVERIES, NULL), 1);
    fm_assignment_publish(loop);
}

static void remove_partition(fm_loop *loop, fm_partition *partition) {
    deactivate(loop, partition);
    for (size_t i = 0; i < loop->partitions.count; i++)
        if (loop->partitions.items[i] == partition)
            loop->partitions.items[i] = loop->partitions.items[--loop->partitions.count];
    fm_metric_remove(FM_SERIES(LAG, partition->topic, partition->number_text));
    fm_metric_add(FM_SERIES(ASSIGNED_PARTITIONS, NULL), -1);
    free(partition);
}

void fm_assignment_drop(fm_loop *loop) {
    while (loop->partitions.count)
        remove_partition(loop, loop->partitions.items[0]);
    free(loop->partitions.items);
}

static void log_change(const char *change, const rd_kafka_topic_partition_list_t *partitions) {
    fm_buffer names = {0};
    for (int i = 0; i < FM_MIN(partitions->cnt, MOST_NAMED_PARTITIONS); i++) {
        const rd_kafka_topic_partition_t *one = &partitions->elems[i];
        if (i && strcmp(one->topic, one[-1].topic) == 0)
            fm_buffer_printf(&names, ",%d", one->partition);
        else
            fm_buffer_printf(&names, "%s%s %d", i ? "; " : "", one->topic, one->partition);
    }
    if (partitions->cnt > MOST_NAMED_PARTITIONS)
        fm_buffer_printf(&names, " and %d more", partitions->cnt - MOST_NAMED_PARTITIONS);
    if (partitions->cnt) fm_log(FM_LOG_INFO, "%s partitions: %s", change, names.data);
    fm_buffer_free(&names);
}

static void add_partition(fm_loop *loop, const rd_kafka_topic_partition_t *name) {
    fm_texts inputs = loop->pipeline->input.topics;
    fm_partition *partition = FM_NEW(fm_partition);
    *partition = (fm_partition){.topic = loop->cluster->repartition_topic, .number = name->partition};
    for (size_t i = 0; i < inputs.count && !partition->is_input; i++)
        if ((partition->is_input = strcmp(inputs.items[i].data, name->topic) == 0))
            partition->topic = inputs.items[i].data;
    snprintf(partition->number_text, sizeof partition->number_text, "%d", partition->number);
    partition->stop_at = loop->is_redoing ? 0 : fm_ending_of(loop, partition);
    FM_PUSH(loop->partitions, partition);
    fm_metric_add(FM_SERIES(ASSIGNED_PARTITIONS, NULL), 1);
}

static void on_assigned(void *context, const rd_kafka_topic_partition_list_t *partitions) {
    fm_loop *loop = context;
    for (int i = 0; i < partitions->cnt; i++)
        if (!fm_assignment_find(loop, &partitions->elems[i])) add_partition(loop, &partitions->elems[i]);
    loop->has_assignment = true;
    fm_metric_add(FM_SERIES(REBALANCES, NULL), 1);
    log_change("assigned", partitions);
}

static void on_revoked(void *context, const rd_kafka_topic_partition_list_t *partitions, bool are_lost) {
    fm_loop *loop = context;
    log_change(are_lost ? "lost" : "gave up", partitions);
    if (loop->engine && are_lost)
        fm_assignment_rewind(loop);
    else if (loop->engine && !fm_transaction_commit(loop))
        fm_loop_set_back(loop);
    for (int i = 0; i < partitions->cnt; i++) {
        fm_partition *partition = fm_assignment_find(loop, &partitions->elems[i]);
        if (partition) remove_partition(loop, partition);
    }
    if (are_lost) loop->has_assignment = false;
    fm_assignment_publish(loop);
}

fm_membership_listener fm_assignment_listener(fm_loop *loop) {
    return (fm_membership_listener){loop, on_assigned, on_revoked};
}
