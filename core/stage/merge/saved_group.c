#include "core/stage/merge/saved_group.h"

#include "core/record/number.h"
#include "core/stage/merge/order.h"

static fm_str reducer_name(const fm_reducer *reducer, fm_arena *arena) {
    return fm_arena_printf(arena, "%s=%s(%s)", fm_path_text(reducer->target),
                           fm_reduction_names[reducer->reduction], fm_path_text(reducer->source));
}

static size_t save_accumulator(fm_field fields[2], fm_str name, fm_accumulator accumulator) {
    fields[0] = (fm_field){name, accumulator.value};
    fields[1] = (fm_field){FM_STR("order"), accumulator.order};
    return accumulator.order.kind == FM_NULL ? 1 : 2;
}

static fm_value save_reducers(const fm_group_view *group, const fm_merge *merge, fm_arena *arena) {
    fm_field *reducers = FM_ARENA_ARRAY(arena, fm_field, merge->reduce.count);
    size_t count = 0;
    for (size_t i = 0; i < merge->reduce.count; i++) {
        if (group->reducers[i].value.kind == FM_NULL) continue;
        fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, 2);
        fm_accumulator held = group->reducers[i];
        if (merge->reduce.items[i].reduction == FM_REDUCE_SUM) held = fm_sum_save(arena, &held.value);
        fm_value accumulator = fm_map(fields, save_accumulator(fields, FM_STR("value"), held));
        reducers[count++] = (fm_field){reducer_name(&merge->reduce.items[i], arena), accumulator};
    }
    return fm_map(reducers, count);
}

fm_value fm_group_save(const fm_group *group, const fm_merge *merge, fm_arena *arena) {
    fm_group_view view = fm_group_contents(group, merge, arena);
    fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, 4);
    fields[0] = (fm_field){FM_STR("count"), fm_integer(arena, view.count)};
    size_t count =
        1 + save_accumulator(fields + 1, fm_merge_keeps_members(merge) ? FM_STR("members") : FM_STR("record"),
                             view.records);
    fm_value reducers = save_reducers(&view, merge, arena);
    if (reducers.length) fields[count++] = (fm_field){FM_STR("reduce"), reducers};
    fm_value saved = fm_map(fields, count);
    saved.plain = true;
    return saved;
}

/* Saved values as a list, whether one was saved or many. */
typedef struct {
    fm_value values;
    fm_value orders; /* A list as long, or null. */
} entries;

static bool read_entries(const fm_value *saved, fm_str name, bool is_list, entries *read) {
    const fm_value *value = fm_map_get(saved, name), *order = fm_map_get(saved, FM_STR("order"));
    if (!value) return false;
    read->values = is_list ? *value : fm_list(value, 1);
    read->orders = !order ? fm_null() : is_list ? *order : fm_list(order, 1);
    if (read->values.kind != FM_LIST || !read->values.length) return false;
    if (!order) return true;
    bool valid = read->orders.kind == FM_LIST && read->orders.length == read->values.length;
    for (size_t i = 0; valid && i < read->orders.length; i++)
        valid = fm_order_valid(&read->orders.items[i]);
    return valid;
}

/* If order_by is gone, what was stored is put in its order for the last time. */
static void adapt_to_options(entries *read, const fm_merge *merge, fm_arena *scratch) {
    if (!merge->order_by.count) read->values = fm_order_sort(scratch, &read->values, &read->orders);
}

static const fm_value *order_at(const entries *read, const fm_merge *merge, size_t position) {
    if (!merge->order_by.count) return NULL;
    return read->orders.kind == FM_NULL ? &read->orders : &read->orders.items[position];
}

static bool load_records(fm_group *group, const fm_merge *merge, fm_arena *scratch, const fm_value *saved) {
    entries read;
    if (!read_entries(saved, FM_STR("record"), false, &read) &&
        !read_entries(saved, FM_STR("members"), true, &read))
        return false;
    adapt_to_options(&read, merge, scratch);
    for (size_t i = 0; i < read.values.length; i++) {
        if (read.values.items[i].kind != FM_MAP) return false;
        fm_group_restore_record(group, merge, scratch, &read.values.items[i], order_at(&read, merge, i));
    }
    return true;
}

static bool can_hold(fm_reduction reduction, const fm_value *value) {
    if (reduction == FM_REDUCE_SUM) return value->kind == FM_NUMBER;
    if (reduction != FM_REDUCE_MIN && reduction != FM_REDUCE_MAX) return true;
    return value->kind == FM_NUMBER || value->kind == FM_STRING;
}

static bool load_reducers(fm_group *group, const fm_merge *merge, fm_arena *scratch, const fm_value *saved) {
    for (size_t i = 0; i < merge->reduce.count; i++) {
        fm_reduction reduction = merge->reduce.items[i].reduction;
        const fm_value *accumulator = fm_map_get(saved, reducer_name(&merge->reduce.items[i], scratch));
        entries read;
        if (!accumulator) continue;
        if (!read_entries(accumulator, FM_STR("value"), reduction == FM_REDUCE_COLLECT, &read)) return false;
        adapt_to_options(&read, merge, scratch);
        for (size_t j = 0; j < read.values.length; j++) {
            fm_value value = read.values.items[j];
            if (!can_hold(reduction, &value)) return false;
            if (reduction == FM_REDUCE_SUM) value = fm_sum_load((fm_accumulator){value, read.orders});
            fm_group_restore_value(group, merge, i, &value, order_at(&read, merge, j));
        }
    }
    return true;
}

static bool load(fm_group *group, const fm_merge *merge, fm_arena *scratch, const fm_value *saved) {
    const fm_value *number = fm_map_get(saved, FM_STR("count"));
    int64_t count;
    if (!number || number->kind != FM_NUMBER || !fm_number_to_int64(fm_text(number), &count) || count <= 0 ||
        count >= INT64_MAX / 2)
        return false;
    fm_group_restore_count(group, count);
    return load_records(group, merge, scratch, saved) &&
           load_reducers(group, merge, scratch, fm_map_get(saved, FM_STR("reduce")));
}

bool fm_group_load(fm_group *group, const fm_merge *merge, fm_arena *scratch, const fm_value *saved,
                   fm_error *error) {
    fm_group_init(group, merge);
    if (!load(group, merge, scratch, saved))
        return fm_fail(error, FM_E_FATAL,
                       "a stored group is damaged: its count, members or totals cannot be read");
    fm_group_compact(group, merge, scratch);
    return true;
}
