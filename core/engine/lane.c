#include "core/engine/lane.h"

#include "core/codec/json/json.h"

/* A group's share of the table and the heap at their emptiest, and malloc's own bytes. */
enum { INDEX_BYTES = 136 };

void fm_lane_name(fm_str topic, int32_t partition, fm_arena *scratch, fm_buffer *out) {
    fm_value name = fm_list((fm_value[]){fm_string(topic), fm_integer(scratch, partition)}, 2);
    fm_json_write(&name, out);
    out->length--;
}

int64_t fm_lane_clock(const fm_lane *lane) {
    return lane->clock_ms;
}

size_t fm_lane_open_groups(const fm_lane *lane) {
    return lane->groups.count;
}

static void destroy_group(fm_open_group *group) {
    if (group->members) fm_group_destroy(group->members);
    free(group->last);
    free(group);
}

void fm_lane_clear(fm_lane *lane) {
    for (fm_open_group *group; (group = lane->oldest); destroy_group(group))
        lane->oldest = group->newer;
    fm_table_free(&lane->groups);
    lane->newest = NULL;
    lane->memory = lane->deadlines.count = lane->changed.count = lane->closed_keys.length = 0;
}

void fm_lane_destroy(fm_lane *lane) {
    fm_lane_clear(lane);
    for (size_t i = 0; i < lane->origin_clocks.capacity; i++)
        free(lane->origin_clocks.slots[i].value);
    fm_table_free(&lane->origin_clocks);
    free(lane->deadlines.items);
    free(lane->changed.items);
    fm_buffer_free(&lane->closed_keys);
    fm_buffer_free(&lane->name);
    free(lane->unreadable);
    free(lane->unreadable_summary);
    free(lane);
}

static void place(fm_open_groups *heap, size_t at, fm_open_group *group) {
    heap->items[at] = group;
    group->deadline_slot = (uint32_t)at + 1;
}

/* Moves the group from the free position `at` to where its deadline belongs. */
static void sift(fm_open_groups *heap, size_t at, fm_open_group *group) {
    for (; at > 0 && heap->items[(at - 1) / 2]->deadline_ms > group->deadline_ms; at = (at - 1) / 2)
        place(heap, at, heap->items[(at - 1) / 2]);
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        if (child + 1 < heap->count && heap->items[child + 1]->deadline_ms < heap->items[child]->deadline_ms)
            child++;
        if (heap->items[child]->deadline_ms >= group->deadline_ms) break;
        place(heap, at, heap->items[child]);
    }
    place(heap, at, group);
}

void fm_lane_set_deadline(fm_open_group *group, int64_t deadline_ms) {
    fm_open_groups *heap = &group->lane->deadlines;
    if (group->deadline_slot && group->deadline_ms == deadline_ms) return;
    if (!group->deadline_slot) {
        FM_PUSH(*heap, group);
        group->deadline_slot = (uint32_t)heap->count;
    }
    group->deadline_ms = deadline_ms;
    sift(heap, group->deadline_slot - 1, group);
}

static void drop_deadline(fm_open_group *group) {
    fm_open_groups *heap = &group->lane->deadlines;
    fm_open_group *moved = heap->items[--heap->count];
    if (moved != group) sift(heap, group->deadline_slot - 1, moved);
    group->deadline_slot = 0;
}

static int by_sequence(const void *left, const void *right) {
    const fm_open_group *a = *(fm_open_group *const *)left, *b = *(fm_open_group *const *)right;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

void fm_lane_take_due(fm_lane *lane, int64_t clock_ms, fm_open_groups *due) {
    size_t first = due->count;
    while (lane->deadlines.count && lane->deadlines.items[0]->deadline_ms <= clock_ms) {
        FM_PUSH(*due, lane->deadlines.items[0]);
        drop_deadline(lane->deadlines.items[0]);
    }
    if (due->count > first) qsort(due->items + first, due->count - first, sizeof *due->items, by_sequence);
}

static void link_as_newest(fm_lane *lane, fm_open_group *group) {
    group->older = lane->newest;
    group->newer = NULL;
    *(lane->newest ? &lane->newest->newer : &lane->oldest) = group;
    lane->newest = group;
}

void fm_lane_sort(fm_lane *lane) {
    fm_open_groups all = {0};
    for (fm_open_group *group = lane->oldest; group; group = group->newer)
        FM_PUSH(all, group);
    if (!all.count) return;
    qsort(all.items, all.count, sizeof *all.items, by_sequence);
    lane->oldest = lane->newest = NULL;
    for (size_t i = 0; i < all.count; i++)
        link_as_newest(lane, all.items[i]);
    lane->next_sequence = lane->newest->sequence + 1;
    free(all.items);
}

fm_open_group *fm_lane_open(fm_lane *lane, fm_str key, fm_group *members) {
    fm_open_group *group = fm_alloc(sizeof *group + key.length);
    *group = (fm_open_group){.lane = lane,
                             .members = members,
                             .sequence = lane->next_sequence++,
                             .key_length = (uint32_t)key.length};
    memcpy(group->key, key.data, key.length);
    fm_table_put(&lane->groups, fm_open_group_key(group), group);
    link_as_newest(lane, group);
    return group;
}

void fm_lane_remove(fm_open_group *group) {
    fm_lane *lane = group->lane;
    fm_table_remove(&lane->groups, fm_open_group_key(group));
    *(group->older ? &group->older->newer : &lane->oldest) = group->newer;
    *(group->newer ? &group->newer->older : &lane->newest) = group->older;
    if (group->deadline_slot) drop_deadline(group);
    if (group->change_slot) {
        fm_open_group *moved = lane->changed.items[--lane->changed.count];
        lane->changed.items[group->change_slot - 1] = moved;
        moved->change_slot = group->change_slot;
    }
    if (group->stored && !lane->restoring) {
        fm_buffer_add(&lane->closed_keys, fm_open_group_key(group));
        fm_buffer_add_byte(&lane->closed_keys, '\0');
    }
    lane->memory -= group->memory;
    destroy_group(group);
}

void fm_lane_update(fm_open_group *group, const fm_message *last) {
    size_t size = fm_message_size(last);
    group->last = fm_message_copy(fm_resize(group->last, size, 1), last);
    group->lane->memory -= group->memory;
    group->memory = sizeof *group + group->key_length + size + INDEX_BYTES + fm_group_memory(group->members);
    group->lane->memory += group->memory;
}

void fm_lane_note_change(fm_open_group *group) {
    if (group->change_slot) return;
    FM_PUSH(group->lane->changed, group);
    group->change_slot = (uint32_t)group->lane->changed.count;
}
