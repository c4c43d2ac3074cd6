#include "core/expr/run.h"

/* No more than the value takes as JSON. It stops at `most`, since values that are held twice can double a
 * record at each step. What lies deeper than any record may is left to the limit on depth. */
static size_t size_up_to(const fm_value *value, size_t most, size_t depth) {
    if (value->kind == FM_STRING || value->kind == FM_NUMBER) return value->length;
    if (!fm_is_container(value) || depth > FM_MAX_DEPTH) return 0;
    size_t size = value->length;
    for (size_t i = 0; i < value->length && size < most; i++) {
        size += size_up_to(fm_child(value, i), most - size, depth + 1);
        if (value->kind == FM_MAP) size += value->fields[i].name.length;
    }
    return size;
}

static bool count(const fm_run *run, size_t *total, size_t limit, const fm_value *value, size_t most) {
    size_t size = size_up_to(value, FM_MIN(most, limit + 1), 0);
    *total += FM_MIN(size, most);
    return *total <= limit ||
           fm_fail(run->scope->error, FM_E_LIMIT_EXCEEDED,
                   "the values computed for one record take more than %zu bytes; raise limits.message_size",
                   limit);
}

/* Twice the limit leaves room for a result of full size and what it was made from. */
bool fm_run_count_large(fm_run *run, const fm_value *result, size_t taken) {
    return count(run, &run->computed, 2 * fm_scope_max_bytes(run->scope), result, taken);
}

bool fm_run_count_written(fm_run *run, const fm_value *result) {
    return count(run, &run->written, fm_scope_max_bytes(run->scope), result, SIZE_MAX);
}
