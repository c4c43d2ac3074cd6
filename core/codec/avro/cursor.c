#include "core/codec/avro/cursor.h"

#include <inttypes.h>

bool fm_avro_malformed(fm_avro_cursor *cursor, const char *what) {
    return fm_fail(cursor->error, FM_E_INVALID_AVRO, "%s, near byte %td of the Avro data", what,
                   cursor->at - cursor->start);
}

bool fm_avro_cut_short(fm_avro_cursor *cursor) {
    return fm_avro_malformed(cursor, "a value runs past the end");
}

bool fm_avro_over_limit(fm_avro_cursor *cursor) {
    if (cursor->depth_left < 0)
        return fm_fail(cursor->error, FM_E_LIMIT_EXCEEDED,
                       "the Avro data nests more than %" PRId64 " deep (limits.depth)",
                       cursor->limits->depth);
    return fm_fail(cursor->error, FM_E_LIMIT_EXCEEDED,
                   "the Avro data decodes to more than %" PRId64 " bytes (limits.message_size)",
                   cursor->limits->message_size);
}

bool fm_avro_read_wide_long(fm_avro_cursor *cursor, int64_t *number) {
    if (fm_avro_take_long(&cursor->at, cursor->end, number)) return true;
    return cursor->at == cursor->end ? fm_avro_cut_short(cursor)
                                     : fm_avro_malformed(cursor, "a number has more than 64 bits");
}

bool fm_avro_claim(fm_avro_cursor *cursor, uint64_t count, bool weightless) {
    uint64_t *left = weightless ? &cursor->weightless_left : &cursor->items_left;
    if (count > *left)
        return weightless ? fm_fail(cursor->error, FM_E_LIMIT_EXCEEDED,
                                    "the Avro data claims more than %d values that take no bytes",
                                    FM_AVRO_WEIGHTLESS_VALUES)
                          : fm_avro_malformed(cursor, "a count is larger than the data");
    *left -= count;
    return fm_avro_spend(cursor, count);
}

bool fm_avro_read_count(fm_avro_cursor *cursor, const fm_type *collection, size_t *count) {
    int64_t number, block_bytes;
    if (!fm_avro_read_long(cursor, &number) || (number < 0 && !fm_avro_read_long(cursor, &block_bytes)))
        return false;
    *count = number < 0 ? -(uint64_t)number : (uint64_t)number;
    return !number ||
           fm_avro_claim(cursor, *count,
                         collection->base == FM_TYPE_ARRAY && fm_avro_is_weightless(collection->element));
}

static bool skip_children(fm_avro_cursor *cursor, const fm_type *type) {
    if (type->base == FM_TYPE_RECORD) {
        for (size_t i = 0; i < type->count; i++)
            if (!fm_avro_skip(cursor, type->fields[i].type)) return false;
        return fm_avro_spend(cursor, type->count);
    }
    fm_str key;
    for (size_t count; fm_avro_read_count(cursor, type, &count);) {
        if (!count) return true;
        for (size_t i = 0; i < count; i++)
            if ((type->base == FM_TYPE_MAP && !fm_avro_read_bytes(cursor, &key)) ||
                !fm_avro_skip(cursor, type->element))
                return false;
    }
    return false;
}

bool fm_avro_skip(fm_avro_cursor *cursor, const fm_type *type) {
    if (fm_avro_is_weightless(type)) return true;
    int64_t number;
    fm_str bytes;
    switch (type->base) {
    case FM_TYPE_BOOLEAN: return fm_avro_read_fixed(cursor, 1, &bytes);
    case FM_TYPE_FLOAT: return fm_avro_read_fixed(cursor, sizeof(float), &bytes);
    case FM_TYPE_DOUBLE: return fm_avro_read_fixed(cursor, sizeof(double), &bytes);
    case FM_TYPE_FIXED: return fm_avro_read_fixed(cursor, type->count, &bytes);
    case FM_TYPE_INT:
    case FM_TYPE_LONG:
    case FM_TYPE_ENUM: return fm_avro_read_long(cursor, &number);
    case FM_TYPE_BYTES:
    case FM_TYPE_STRING: return fm_avro_read_bytes(cursor, &bytes);
    case FM_TYPE_UNION:
        return fm_avro_read_index(cursor, type, &number) && fm_avro_skip(cursor, type->branches[number]);
    default:
        if (!fm_avro_descend(cursor) || !skip_children(cursor, type)) return false;
        cursor->depth_left++;
        return true;
    }
}
