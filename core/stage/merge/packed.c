#include "core/stage/merge/packed.h"

#include "core/base/copy.h"
#include "core/record/shape.h"

/* A value is a tag, its type and branches if it has either, and then its text or its children. A field is its
 * name's length, the name and a value. */
enum {
    KIND_MASK = 7,
    IS_PLAIN = 1 << 3,
    IS_TYPED = 1 << 4,
    LENGTH_SHIFT = 5, /* The length, or the boolean, has the rest of the tag. */
    /* What a value may write beside its name and text: their lengths, its type, its branches, and padding. */
    MOST_HEAD_BYTES = 1 + sizeof(uint16_t) + sizeof(const fm_type *) + sizeof(uint16_t) + FM_PADDED_BYTES,
};

_Static_assert(FM_PACKED_MAX_BYTES <= 1 << (16 - LENGTH_SHIFT),
               "a length that fits the bytes must fit the tag");

_Static_assert((int)FM_NAME_PADDING >= (int)FM_PADDED_BYTES, "a cached name is copied as padded text");

static inline char *put_text(char *at, fm_str text, bool is_padded) {
    if (!is_padded) return fm_copy_bytes(at, text);
    memcpy(at, text.data, FM_PADDED_BYTES);
    return at + text.length;
}

/* These return the end of what they wrote, or NULL if something does not fit. */
static char *put_children(char *at, const char *end, const fm_value *container);

/* The caller has made sure of room for all but children. */
static inline __attribute__((always_inline)) char *put_value(char *at, const char *end,
                                                             const fm_value *value) {
    const fm_value self = *value; /* A copy that the bytes written cannot alias. */
    size_t length = self.kind == FM_BOOL ? self.boolean : self.length;
    uint16_t tag = (uint16_t)(self.kind | self.plain * IS_PLAIN | length << LENGTH_SHIFT);
    if (self.type || self.branches) {
        tag |= IS_TYPED;
        at = mempcpy(at, &tag, sizeof tag);
        at = mempcpy(at, &value->type, sizeof value->type);
        at = mempcpy(at, &value->branches, sizeof value->branches);
    } else {
        at = mempcpy(at, &tag, sizeof tag);
    }
    if (self.kind == FM_NUMBER || self.kind == FM_STRING) return put_text(at, fm_text(&self), self.padded);
    return fm_is_container(&self) ? put_children(at, end, value) : at;
}

static inline bool has_room(const char *at, const char *end, size_t bytes) {
    return (size_t)(end - at) >= bytes + MOST_HEAD_BYTES;
}

static char *put_children(char *at, const char *end, const fm_value *container) {
    size_t count = container->length;
    if (container->kind == FM_LIST) {
        for (const fm_value *item = container->items; at && count--; item++)
            at = has_room(at, end, item->length) ? put_value(at, end, item) : NULL;
        return at;
    }
    size_t longest_padded = container->shaped ? FM_PADDED_BYTES : 0;
    for (const fm_field *field = container->fields; at && count--; field++) {
        fm_str name = field->name;
        if (name.length > UINT8_MAX || !has_room(at, end, name.length + field->value.length)) return NULL;
        *at = (char)name.length;
        at = put_value(put_text(at + 1, name, name.length < longest_padded), end, &field->value);
    }
    return at;
}

char *fm_pack(char *at, const char *end, const fm_value *value) {
    return at && has_room(at, end, value->length) ? put_value(at, end, value) : NULL;
}

fm_str fm_packed_copy(fm_tree *tree, fm_str bytes) {
    char *copy = fm_tree_alloc_text(tree, bytes.length + FM_PADDED_BYTES);
    return (fm_str){memcpy(copy, bytes.data, bytes.length), bytes.length};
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
    bool has_text = kind == FM_NUMBER || kind == FM_STRING;
    *value = (fm_value){.kind = (uint8_t)kind,
                        .plain = tag & IS_PLAIN,
                        .padded = has_text && length < FM_PADDED_BYTES,
                        .length = length};
    if (tag & IS_TYPED) {
        at = take(at, &value->type, sizeof value->type);
        at = take(at, &value->branches, sizeof value->branches);
    }
    if (has_text) {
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
