/* The functions that count and gather values. */
#include "core/expr/functions/arguments.h"
#include "core/expr/unicode.h"
#include "core/record/bytes.h"

static bool count(const fm_call *call, fm_value *result) {
    fm_values values;
    if (!fm_argument_values(call, 0, &values)) return false;
    *result = fm_integer(call->arena, (int64_t)values.count);
    return true;
}

static bool length(const fm_call *call, fm_value *result) {
    fm_value value;
    if (!fm_argument(call, 0, &value)) return false;
    if (value.kind == FM_NULL) return true;
    fm_str text = fm_scalar_bytes(call->arena, &value);
    size_t size = fm_is_container(&value) ? value.length
                  : fm_is_bytes(&value)   ? text.length
                                          : fm_unicode_length(text);
    *result = fm_integer(call->arena, (int64_t)size);
    return true;
}

static bool coalesce(const fm_call *call, fm_value *result) {
    for (size_t i = 0; i < call->term->operands.count && result->kind == FM_NULL; i++)
        if (!fm_argument(call, i, result)) return false;
    return true;
}

static bool array_of(const fm_call *call, fm_value *result) {
    FM_VECTOR(fm_value) items = {0};
    for (size_t i = 0; i < call->term->operands.count; i++) {
        fm_values values;
        if (!fm_argument_values(call, i, &values)) return false;
        /* A missing field keeps its position, so that arrayOf(/lon, /lat) never shifts. */
        if (!values.count && call->term->operands.items[i]->path->place)
            FM_ARENA_PUSH(call->arena, items, fm_null());
        for (size_t j = 0; j < values.count; j++)
            FM_ARENA_PUSH(call->arena, items, values.items[j]);
    }
    *result = fm_list(items.items, items.count);
    return true;
}

const fm_function fm_collection_functions[] = {
    {"count", count, .arguments = 1},
    {"length", length, .arguments = 1},
    {"coalesce", coalesce, .arguments = 1, .takes_more = true},
    {"arrayOf", array_of, .takes_more = true},
    {0},
};
