#include "core/stage/merge/group.h"

#include "core/stage/merge/key.h"
#include "core/stage/merge/order.h"

enum { TOLERATED_GARBAGE_BYTES = 4096, TRIMMED_TREE_MAX_BYTES = 64 << 10 };

void fm_group_init(fm_group *group, const fm_merge *merge) {
    *group = (fm_group){.reducer_count = (uint32_t)merge->reduce.count};
    if (merge->reduce.count) group->reducers = fm_alloc(merge->reduce.count * sizeof(fm_accumulator));
    for (size_t i = 0; i < merge->reduce.count; i++)
        group->reducers[i] = (fm_accumulator){0};
}

void fm_group_free(fm_group *group) {
    fm_tree_free(&group->tree);
    if (group->packed_bytes) free(group->packed.bytes);
    free(group->unsorted);
    free(group->reducers);
}

size_t fm_group_memory(const fm_group *group) {
    size_t bytes = group->tree.bytes;
    if (group->reducer_count) bytes += group->reducer_count * sizeof(fm_accumulator) + FM_ALLOCATION_OVERHEAD;
    return bytes + (group->packed_bytes ? group->packed.capacity + FM_ALLOCATION_OVERHEAD : 0);
}

static fm_group_view view_of(const fm_group *group, fm_accumulator records) {
    return (fm_group_view){group->count, records, group->packed_bytes > 0, group->unsorted, group->reducers};
}

fm_group_view fm_group_contents(const fm_group *group, const fm_merge *merge, fm_arena *arena) {
    return view_of(group, fm_records_get(group, merge, arena));
}

static fm_accumulator move_accumulator(fm_tree *tree, const fm_accumulator *accumulator) {
    return (fm_accumulator){fm_tree_move(tree, &accumulator->value), fm_tree_move(tree, &accumulator->order)};
}

static void drop_garbage(fm_group *group) {
    fm_tree fresh = {0};
    if (!group->packed_bytes) group->records = move_accumulator(&fresh, &group->records);
    if (group->unsorted) *group->unsorted = fm_tree_move(&fresh, group->unsorted);
    for (size_t i = 0; i < group->reducer_count; i++)
        group->reducers[i] = move_accumulator(&fresh, &group->reducers[i]);
    fm_tree_free(&group->tree);
    group->tree = fresh;
    group->settled_bytes = fresh.bytes;
}

/* Only once the tree has doubled, so that the cost is spread over the members that made it grow. */
static void limit_garbage(fm_group *group) {
    if ((size_t)group->tree.bytes > 2 * group->settled_bytes + TOLERATED_GARBAGE_BYTES) drop_garbage(group);
}

bool fm_group_is_compact(const fm_group *group) {
    return group->packed_bytes ? !group->has_waiting : group->is_trimmed;
}

void fm_group_compact(fm_group *group, const fm_merge *merge, fm_arena *scratch) {
    if (fm_group_is_compact(group)) return;
    bool was_in_tree = !group->packed_bytes;
    fm_records_pack(group, merge, scratch);
    /* In a large tree the room to be gained is not worth the move. */
    bool has_left_tree = was_in_tree && group->packed_bytes;
    if ((has_left_tree || group->tree.grows_fast) && group->tree.bytes <= TRIMMED_TREE_MAX_BYTES)
        drop_garbage(group);
    group->is_trimmed = true;
}

static bool check_is_map(const fm_scope *scope, const fm_value *record) {
    return record->kind == FM_MAP ||
           fm_fail(scope->error, FM_E_WRONG_TYPE, "only maps can merge, and the record is %s",
                   fm_kind_phrase(record));
}

/* The merged record's parents of a target all come from members, so it has room if each member has. */
static bool check_room(const fm_path *target, const fm_value *record, fm_error *error) {
    for (size_t i = 0; i + 1 < fm_place_length(target); i++) {
        fm_str name = fm_place_steps(target)[i].name;
        record = fm_map_get(record, name);
        if (record && record->kind != FM_MAP && record->kind != FM_NULL)
            return fm_fail_at(error, FM_E_WRONG_TYPE, fm_path_text(target),
                              "cannot write %s: '%.*s' is %s, not a map", fm_path_text(target),
                              FM_STR_ARG(name), fm_kind_phrase(record));
    }
    return true;
}

static bool check_targets(const fm_merge *merge, const fm_scope *scope) {
    fm_value base = *scope->record;
    if (merge->strategy == FM_STRATEGY_COLLECT) {
        base = fm_key_fields_only(merge, scope->arena, scope->record);
        if (!check_room(merge->into, &base, scope->error)) return false;
    }
    for (size_t i = 0; i < merge->reduce.count; i++)
        if (!check_room(merge->reduce.items[i].target, &base, scope->error)) return false;
    return !merge->count_into || check_room(merge->count_into, &base, scope->error);
}

static bool read_source(const fm_reducer *reducer, const fm_scope *scope, fm_value *values) {
    fm_matches matches = {0};
    if (!fm_path_select(reducer->source, scope, scope->record, &matches)) return false;
    fm_value *items = FM_ARENA_ARRAY(scope->arena, fm_value, matches.count);
    for (size_t i = 0; i < matches.count; i++)
        items[i] = *matches.items[i]->value;
    *values = fm_list(items, matches.count);
    return true;
}

/* What an earlier result had reduced so far. */
static bool read_target(const fm_reducer *reducer, const fm_scope *scope, fm_value *values) {
    const fm_value *value = fm_place_get(reducer->target, scope->record);
    bool spreads = value && value->kind == FM_LIST && reducer->reduction == FM_REDUCE_COLLECT;
    *values = spreads ? *value : fm_list(value ? value : scope->record, value != NULL);
    return true;
}

typedef bool value_reader(const fm_reducer *reducer, const fm_scope *scope, fm_value *values);

/* For each reducer the list of values to add, or NULL after a failure. `group` may be NULL. */
static const fm_value *prepare_reducers(const fm_group *group, const fm_merge *merge, const fm_scope *scope,
                                        value_reader *read) {
    static const fm_accumulator empty;
    fm_value *values = FM_ARENA_ARRAY(scope->arena, fm_value, merge->reduce.count);
    for (size_t i = 0; i < merge->reduce.count; i++) {
        const fm_reducer *reducer = &merge->reduce.items[i];
        if (!read(reducer, scope, &values[i]) ||
            !fm_accumulator_prepare(group ? &group->reducers[i] : &empty, reducer, scope, &values[i]))
            return NULL;
    }
    return values;
}

static void count_and_reduce(fm_group *group, const fm_merge *merge, const fm_value *values,
                             const fm_value *order, int64_t count) {
    for (size_t i = 0; i < merge->reduce.count; i++)
        for (size_t j = 0; j < values[i].length; j++)
            fm_accumulator_add(&group->reducers[i], &group->tree, merge->reduce.items[i].reduction,
                               &values[i].items[j], order);
    if (!group->count) group->settled_bytes = group->tree.bytes;
    group->count += count;
}

bool fm_member_check(const fm_merge *merge, const fm_scope *scope, fm_value *key, bool *passes) {
    fm_value order;
    *passes = false;
    if (!check_is_map(scope, scope->record) || !fm_key_of(merge, scope, key, passes)) return false;
    if (*passes) return true;
    if (merge->order_by.count && !fm_order_of(merge, scope, &order)) return false;
    if (merge->strategy != FM_STRATEGY_COLLECT && !fm_merge_has_totals(merge)) return true;
    return check_targets(merge, scope) && prepare_reducers(NULL, merge, scope, read_source);
}

static bool may_complete(const fm_group *group, const fm_merge *merge, const fm_value *member) {
    if (!group->is_known_incomplete || !merge->deciding_field_count) return merge->complete_when != NULL;
    for (size_t i = 0; i < merge->deciding_field_count; i++)
        if (fm_map_get(member, merge->deciding_fields[i])) return true;
    return false;
}

bool fm_group_add(fm_group *group, const fm_merge *merge, const fm_scope *scope, bool *complete) {
    fm_value order;
    const fm_value *known_order = merge->order_by.count ? &order : NULL, *values = NULL;
    /* A repartition record may have been checked by a worker with other options. */
    if (!check_is_map(scope, scope->record) || (known_order && !fm_order_of(merge, scope, &order)))
        return false;
    if (merge->reduce.count && !(values = prepare_reducers(group, merge, scope, read_source))) return false;
    if (may_complete(group, merge, scope->record)) {
        fm_accumulator kept = fm_records_add(group, merge, scope->arena, scope->record, known_order);
        count_and_reduce(group, merge, values, known_order, 1);
        fm_group_view view = view_of(group, group->packed_bytes ? kept : group->records);
        *complete = fm_merged_is_complete(&view, merge, scope);
    } else {
        fm_records_add_later(group, merge, scope->arena, scope->record, known_order);
        count_and_reduce(group, merge, values, known_order, 1);
        *complete = false;
    }
    group->is_known_incomplete = !*complete;
    if (fm_group_is_busy(group) && !*complete) fm_group_compact(group, merge, scope->arena);
    limit_garbage(group);
    return true;
}

/* The records that an earlier result stands for: those it collected, or itself. */
static bool records_of_result(const fm_merge *merge, const fm_scope *scope, fm_value *records) {
    *records = fm_list(scope->record, 1);
    if (merge->strategy == FM_STRATEGY_COLLECT) {
        const fm_value *list = fm_place_get(merge->into, scope->record);
        if (list && list->kind == FM_LIST && list->length) *records = *list;
    }
    for (size_t i = 0; i < records->length; i++)
        if (!check_is_map(scope, &records->items[i])) return false;
    return true;
}

bool fm_result_check(const fm_merge *merge, const fm_scope *scope, fm_value *key, bool *passes) {
    fm_value records;
    *passes = false;
    if (!records_of_result(merge, scope, &records)) return false;
    fm_scope first = *scope;
    first.record = &records.items[0];
    return fm_key_of(merge, &first, key, passes) && (*passes || check_targets(merge, &first));
}

bool fm_group_add_result(fm_group *group, const fm_merge *merge, const fm_scope *scope, int64_t count,
                         bool *complete) {
    fm_value records, order = fm_null();
    const fm_value *values = prepare_reducers(group, merge, scope, read_target);
    if (!values || !records_of_result(merge, scope, &records)) return false;
    const fm_value *known_order = merge->order_by.count ? &order : NULL;
    for (size_t i = 0; i < records.length; i++) {
        fm_error ignored;
        fm_scope member = {scope->arena, &records.items[i], scope->message, .error = &ignored};
        if (!fm_order_of(merge, &member, &order)) order = fm_null();
        fm_records_add(group, merge, scope->arena, member.record, known_order);
    }
    count_and_reduce(group, merge, values, known_order, count);
    fm_group_view view = fm_group_contents(group, merge, scope->arena);
    *complete = merge->complete_when && fm_merged_is_complete(&view, merge, scope);
    group->is_known_incomplete = !*complete;
    limit_garbage(group);
    return true;
}

void fm_group_restore_record(fm_group *group, const fm_merge *merge, fm_arena *scratch,
                             const fm_value *record, const fm_value *order) {
    fm_records_add(group, merge, scratch, record, order);
    group->settled_bytes = group->tree.bytes;
}

void fm_group_restore_value(fm_group *group, const fm_merge *merge, size_t reducer, const fm_value *value,
                            const fm_value *order) {
    fm_accumulator_add(&group->reducers[reducer], &group->tree, merge->reduce.items[reducer].reduction, value,
                       order);
    group->settled_bytes = group->tree.bytes;
}

void fm_group_restore_count(fm_group *group, int64_t count) {
    group->count = count;
}
