#include "core/stage/merge/packed.h"

#include "core/base/copy.h"

/* A value is a tag, its type and branches if it has either, and then its text or its children. A field is its
 * name's length, the name and a value. */
typedef struct {
    uint16_t kind : 3, plain : 1, typed : 1;
    uint16_t length : 11; /* Or the boolean. */
} tag;

_Static_assert(FM_PACKED_MAX_BYTES <= 1 << 11, "a length that fits the bytes must fit the tag");

/* These return the end of what they wrote, or NULL once something has not fitted. */
static inline char *put(char *at, const char *end, const void *bytes, size_t size) {
    if (!at || size > (size_t)(end - at)) return NULL;
    return fm_copy_bytes(at, (fm_str){bytes, size});
}

static char *put_children(char *at, const char *end, const fm_value *container);

static inline __attribute__((always_inline)) char *put_value(char *at, const char *end,
                                                             const fm_value *value) {
    tag head = {value->kind, value->plain, value->type || value->branches,
                value->kind == FM_BOOL ? value->boolean : value->length};
    if (!at || (size_t)(end - at) < sizeof head) return NULL;
    at = mempcpy(at, &head, sizeof head);
    if (head.typed) {
        at = put(at, end, &value->type, sizeof value->type);
        at = put(at, end, &value->branches, sizeof value->branches);
    }
    if (value->kind == FM_NUMBER || value->kind == FM_STRING) return put(at, end, value->text, value->length);
    return fm_is_container(value) ? put_children(at, end, value) : at;
}

static char *put_children(char *at, const char *end, const fm_value *container) {
    for (size_t i = 0; at && i < container->length; i++) {
        if (container->kind == FM_MAP) {
            fm_str name = container->fields[i].name;
            if (name.length > UINT8_MAX || at == end) return NULL;
            *at = (char)name.length;
            at = put(at + 1, end, name.data, name.length);
        }
        at = put_value(at, end, fm_child(container, i));
    }
    return at;
}

size_t fm_pack(const fm_value *value, char bytes[FM_PACKED_MAX_BYTES]) {
    const char *end = put_value(bytes, bytes + FM_PACKED_MAX_BYTES, value);
    return end ? (size_t)(end - bytes) : 0;
}

static inline const char *take(const char *at, void *bytes, size_t size) {
    memcpy(bytes, at, size);
    return at + size;
}

static const char *take_children(fm_arena *arena, const char *at, fm_value *container);

static inline __attribute__((always_inline)) const char *take_value(fm_arena *arena, const char *at,
                                                                    fm_value *value) {
    tag head;
    at = take(at, &head, sizeof head);
    *value = (fm_value){.kind = head.kind, .plain = head.plain};
    if (head.typed) {
        at = take(at, &value->type, sizeof value->type);
        at = take(at, &value->branches, sizeof value->branches);
    }
    if (head.kind == FM_BOOL) value->boolean = head.length;
    if (head.kind == FM_BOOL || head.kind == FM_NULL) return at;
    value->length = head.length;
    if (head.kind == FM_LIST || head.kind == FM_MAP) return take_children(arena, at, value);
    value->text = at;
    return at + head.length;
}

static const char *take_children(fm_arena *arena, const char *at, fm_value *container) {
    size_t count = container->length;
    if (container->kind == FM_LIST) {
        fm_value *items = FM_ARENA_ARRAY(arena, fm_value, count);
        for (size_t i = 0; i < count; i++)
            at = take_value(arena, at, &items[i]);
        container->items = items;
        return at;
    }
    fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, count);
    for (size_t i = 0; i < count; i++) {
        size_t length = (uint8_t)*at++;
        fields[i].name = (fm_str){at, length};
        at = take_value(arena, at + length, &fields[i].value);
    }
    container->fields = fields;
    return at;
}

fm_value fm_unpack(fm_arena *arena, const char *bytes) {
    fm_value value;
    take_value(arena, bytes, &value);
    return value;
}
