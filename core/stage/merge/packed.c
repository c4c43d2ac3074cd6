#include "core/stage/merge/packed.h"

#include "core/base/copy.h"

/* A value is a tag, its type and branches if it has either, and then its text or its children. A field is its
 * name's length, the name and a value. */
enum {
    KIND_MASK = 7,
    IS_PLAIN = 1 << 3,
    IS_TYPED = 1 << 4,
    LENGTH_SHIFT = 5, /* The length, or the boolean, has the rest of the tag. */
    MOST_HEAD_BYTES = 1 + sizeof(uint16_t) + sizeof(const fm_type *) + sizeof(uint16_t),
};

_Static_assert(FM_PACKED_MAX_BYTES <= 1 << (16 - LENGTH_SHIFT),
               "a length that fits the bytes must fit the tag");

/* These return the end of what they wrote, or NULL if something does not fit. */
static char *put_children(char *at, const char *end, const fm_value *container);

/* The caller has made sure of room for all but children. */
static inline __attribute__((always_inline)) char *put_value(char *at, const char *end,
                                                             const fm_value *value) {
    fm_kind kind = value->kind;
    bool is_typed = value->type || value->branches;
    size_t length = kind == FM_BOOL ? value->boolean : value->length;
    uint16_t tag = (uint16_t)(kind | value->plain * IS_PLAIN | is_typed * IS_TYPED | length << LENGTH_SHIFT);
    at = mempcpy(at, &tag, sizeof tag);
    if (is_typed) {
        at = mempcpy(at, &value->type, sizeof value->type);
        at = mempcpy(at, &value->branches, sizeof value->branches);
    }
    if (kind == FM_NUMBER || kind == FM_STRING) return fm_copy_bytes(at, (fm_str){value->text, length});
    return kind == FM_LIST || kind == FM_MAP ? put_children(at, end, value) : at;
}

static char *put_items(char *at, const char *end, const fm_value *items, size_t count) {
    for (const fm_value *item = items; at && item < items + count; item++) {
        if ((size_t)(end - at) < (size_t)item->length + MOST_HEAD_BYTES) return NULL;
        at = put_value(at, end, item);
    }
    return at;
}

static char *put_children(char *at, const char *end, const fm_value *container) {
    size_t count = container->length;
    if (!count) return at;
    if (container->kind == FM_LIST) return put_items(at, end, container->items, count);
    for (const fm_field *field = container->fields; at && count--; field++) {
        fm_str name = field->name;
        if (name.length > UINT8_MAX ||
            (size_t)(end - at) < name.length + field->value.length + MOST_HEAD_BYTES)
            return NULL;
        *at = (char)name.length;
        at = put_value(fm_copy_bytes(at + 1, name), end, &field->value);
    }
    return at;
}

size_t fm_pack(const fm_value *values, size_t count, char bytes[FM_PACKED_MAX_BYTES]) {
    const char *end = put_items(bytes, bytes + FM_PACKED_MAX_BYTES, values, count);
    return end ? (size_t)(end - bytes) : 0;
}

static inline const char *take(const char *at, void *bytes, size_t size) {
    memcpy(bytes, at, size);
    return at + size;
}

static const char *take_children(fm_tree *tree, const char *at, fm_value *container, size_t spare);

static inline __attribute__((always_inline)) const char *take_value(fm_tree *tree, const char *at,
                                                                    fm_value *value, size_t spare) {
    uint16_t tag;
    at = take(at, &tag, sizeof tag);
    fm_kind kind = tag & KIND_MASK;
    uint32_t length = tag >> LENGTH_SHIFT;
    *value = (fm_value){.kind = (uint8_t)kind, .plain = tag & IS_PLAIN, .length = length};
    if (tag & IS_TYPED) {
        at = take(at, &value->type, sizeof value->type);
        at = take(at, &value->branches, sizeof value->branches);
    }
    if (kind == FM_NUMBER || kind == FM_STRING) {
        value->text = at;
        return at + length;
    }
    if (kind == FM_LIST || kind == FM_MAP) return take_children(tree, at, value, spare);
    value->length = 0;
    value->boolean = length;
    return at;
}

static const char *take_children(fm_tree *tree, const char *at, fm_value *container, size_t spare) {
    size_t count = container->length;
    void *children = fm_tree_start(tree, container, count + spare);
    if (container->kind == FM_LIST) {
        for (fm_value *item = children; count--; item++)
            at = take_value(tree, at, item, 0);
        return at;
    }
    for (fm_field *field = children; count--; field++) {
        size_t length = (uint8_t)*at++;
        field->name = (fm_str){at, length};
        at = take_value(tree, at + length, &field->value, 0);
    }
    fm_tree_finish(tree, container);
    return at;
}

const char *fm_unpack(fm_tree *tree, const char *bytes, size_t spare, fm_value *value) {
    return take_value(tree, bytes, value, spare);
}
