#include "worker/runtime/partitions.h"

fm_topic_partition *fm_partitions_add(fm_partitions *list, const char *topic, int32_t partition) {
    FM_PUSH(*list, (fm_topic_partition){topic, partition, FM_NO_EPOCH, FM_NO_OFFSET, ""});
    return &list->items[list->count - 1];
}

void fm_partitions_add_topic(fm_partitions *list, const char *topic, int32_t count) {
    for (int32_t partition = 0; partition < count; partition++)
        fm_partitions_add(list, topic, partition);
}

fm_topic_partition *fm_partitions_find(const fm_partitions *list, const char *topic, int32_t partition) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].partition == partition && strcmp(list->items[i].topic, topic) == 0)
            return &list->items[i];
    return NULL;
}

void fm_partitions_remove(fm_partitions *list, size_t index) {
    memmove(&list->items[index], &list->items[index + 1], (--list->count - index) * sizeof *list->items);
}

fm_partitions fm_partitions_copy(const fm_partitions *list) {
    fm_partitions copy = {0};
    for (size_t i = 0; i < list->count; i++)
        FM_PUSH(copy, list->items[i]);
    return copy;
}

static int by_name(const void *left, const void *right) {
    const fm_topic_partition *a = left, *b = right;
    int order = strcmp(a->topic, b->topic);
    return order ? order : (a->partition > b->partition) - (a->partition < b->partition);
}

void fm_partitions_sort(fm_partitions *list) {
    if (list->count) qsort(list->items, list->count, sizeof *list->items, by_name);
}

void fm_partitions_free(fm_partitions *list) {
    free(list->items);
    *list = (fm_partitions){0};
}
