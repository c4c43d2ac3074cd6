#include "core/stage/merge/records.h"

#include "core/stage/merge/fold.h"
#include "core/stage/merge/key.h"
#include "core/stage/merge/packed.h"
#include "core/stage/merge/result.h"

/* The room that records get as they are unpacked, so that the next few members find it there. */
enum { SPARE_CHILDREN = 6 };

static fm_str packed_text(const fm_group *group) {
    return (fm_str){group->packed.bytes, group->packed_bytes};
}

static char *pack_pair(const fm_merge *merge, char *at, const char *end, const fm_value *value,
                       const fm_value *order) {
    at = fm_pack(at, end, value);
    return merge->order_by.count ? fm_pack(at, end, order) : at;
}

static const char *unpack_pair(const fm_merge *merge, fm_tree *tree, const char *at, size_t spare,
                               fm_accumulator *pair) {
    at = fm_unpack(tree, at, spare, &pair->value);
    pair->order = fm_null();
    return merge->order_by.count ? fm_unpack(tree, at, spare, &pair->order) : at;
}

/* `held` belongs to the tree. */
static void combine(const fm_merge *merge, fm_tree *tree, fm_arena *scratch, fm_accumulator *held,
                    const fm_value *record, const fm_value *order) {
    if (fm_merge_keeps_members(merge))
        fm_accumulator_add(held, tree, FM_REDUCE_COLLECT, record, order);
    else
        fm_fold(merge, tree, scratch, &held->value, record);
}

/* The records, with the members that were waiting. They belong to the tree. */
static fm_accumulator unpack(const fm_merge *merge, fm_tree *tree, fm_arena *scratch, fm_str bytes,
                             size_t spare) {
    fm_accumulator held, member;
    bytes = fm_packed_copy(tree, bytes);
    const char *at = unpack_pair(merge, tree, bytes.data, spare, &held);
    tree->adopts = true;
    while (at < bytes.data + bytes.length) {
        at = unpack_pair(merge, tree, at, 0, &member);
        combine(merge, tree, scratch, &held, &member.value, merge->order_by.count ? &member.order : NULL);
    }
    tree->adopts = false;
    return held;
}

fm_accumulator fm_records_get(const fm_group *group, const fm_merge *merge, fm_arena *arena) {
    if (!group->packed_bytes) return group->records;
    return unpack(merge, &(fm_tree){.arena = arena}, arena, packed_text(group), SPARE_CHILDREN);
}

/* Leaves the group as it was if the records are too large. */
static bool pack(fm_group *group, const fm_merge *merge, const fm_accumulator *records) {
    char bytes[FM_PACKED_MAX_BYTES];
    const char *end = pack_pair(merge, bytes, bytes + sizeof bytes, &records->value, &records->order);
    if (!end) return false;
    size_t size = (size_t)(end - bytes);
    group->packed.bytes = memcpy(fm_alloc(size), bytes, size);
    group->packed.capacity = size;
    group->packed_bytes = (uint16_t)size;
    return true;
}

/* `records` may borrow from those that they replace. */
static void set_records(fm_group *group, const fm_merge *merge, const fm_accumulator *records) {
    char *old = group->packed_bytes ? group->packed.bytes : NULL;
    group->packed_bytes = 0;
    group->has_waiting = false;
    if (!pack(group, merge, records))
        group->records = (fm_accumulator){fm_tree_copy(&group->tree, &records->value, FM_NO_WRITER),
                                          fm_tree_copy(&group->tree, &records->order, FM_NO_WRITER)};
    free(old);
}

static void expand(fm_group *group, const fm_merge *merge, fm_arena *scratch) {
    fm_str bytes = packed_text(group);
    group->tree.grows_fast = true;
    group->records =
        unpack(merge, &group->tree, scratch, bytes, fm_group_is_busy(group) ? 0 : SPARE_CHILDREN);
    group->packed_bytes = 0;
    group->has_waiting = false;
    group->is_trimmed = false;
    group->settled_bytes = group->tree.bytes;
    free((char *)bytes.data);
}

void fm_records_pack(fm_group *group, const fm_merge *merge, fm_arena *scratch) {
    if (fm_group_is_busy(group)) {
        if (group->has_waiting) expand(group, merge, scratch);
    } else if (group->has_waiting) {
        fm_accumulator records = fm_records_get(group, merge, scratch);
        set_records(group, merge, &records);
    } else if (!group->packed_bytes && !group->unsorted) {
        pack(group, merge, &group->records);
    }
}

static bool keeps_one(const fm_merge *merge) {
    return merge->strategy == FM_STRATEGY_FIRST || merge->strategy == FM_STRATEGY_LAST;
}

static fm_accumulator keep_one(fm_group *group, const fm_merge *merge, fm_arena *scratch,
                               fm_accumulator member) {
    fm_accumulator held = fm_records_get(group, merge, scratch);
    bool keeps_last = merge->strategy == FM_STRATEGY_LAST;
    if (!fm_accumulator_yields(&held, keeps_last ? FM_REDUCE_LAST : FM_REDUCE_FIRST, &member.value,
                               merge->order_by.count ? &member.order : NULL))
        return held;
    if (keeps_last && held.value.kind != FM_NULL)
        member.value = fm_key_fields_inherit(merge, scratch, &member.value, &held.value);
    set_records(group, merge, &member);
    return member;
}

static void update_unsorted(fm_group *group, const fm_merge *merge, fm_arena *scratch) {
    const fm_accumulator *members = &group->records;
    size_t count = members->value.length, first = group->unsorted ? count - 1 : 0;
    if (count <= FM_FEW_MEMBERS) return;
    if (!group->unsorted) group->unsorted = FM_NEW(fm_value);
    for (size_t i = first; i < count; i++)
        fm_fold_unsorted(merge, &group->tree, scratch, group->unsorted, &members->value, &members->order, i);
}

fm_accumulator fm_records_add(fm_group *group, const fm_merge *merge, fm_arena *scratch,
                              const fm_value *record, const fm_value *order) {
    fm_accumulator member = {*record, order ? *order : fm_null()};
    if (keeps_one(merge)) return keep_one(group, merge, scratch, member);
    if (group->packed_bytes) expand(group, merge, scratch);
    if (group->records.value.kind == FM_NULL) {
        if (fm_merge_keeps_members(merge))
            member = (fm_accumulator){fm_list(record, 1), order ? fm_list(order, 1) : fm_null()};
        set_records(group, merge, &member);
        return member;
    }
    combine(merge, &group->tree, scratch, &group->records, record, order);
    if (order && merge->strategy == FM_STRATEGY_DEFRAGMENT && merge->complete_when)
        update_unsorted(group, merge, scratch);
    return group->records;
}

/* False if there is no room for it. */
static bool add_waiting(fm_group *group, const fm_merge *merge, const fm_value *record,
                        const fm_value *order) {
    for (;;) {
        char *bytes = group->packed.bytes;
        size_t capacity = group->packed.capacity;
        const char *end = pack_pair(merge, bytes + group->packed_bytes, bytes + capacity, record, order);
        if (end) {
            group->packed_bytes = (uint16_t)(end - bytes);
            group->has_waiting = true;
            return true;
        }
        if (capacity == FM_PACKED_MAX_BYTES) return false;
        group->packed.capacity = capacity < FM_TREE_CHUNK_BYTES ? FM_TREE_CHUNK_BYTES : FM_PACKED_MAX_BYTES;
        group->packed.bytes = memcpy(fm_alloc(group->packed.capacity), bytes, group->packed_bytes);
        free(bytes);
    }
}

void fm_records_add_later(fm_group *group, const fm_merge *merge, fm_arena *scratch, const fm_value *record,
                          const fm_value *order) {
    if (!group->packed_bytes || keeps_one(merge) || fm_group_is_busy(group) ||
        !add_waiting(group, merge, record, order))
        fm_records_add(group, merge, scratch, record, order);
}
