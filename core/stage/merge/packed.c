#include "core/stage/merge/packed.h"

/* A value is a tag, its type if it has one, and then its text or its children. A field is its name's
 * length, the name and a value. */
typedef struct {
    uint16_t kind : 3, plain : 1, typed : 1;
    uint16_t length : 11; /* Or the boolean. */
} tag;

_Static_assert(FM_PACKED_MAX_BYTES <= 1 << 11, "a length that fits the bytes must fit the tag");

/* These return the end of what they wrote, or NULL once something has not fitted. */
static inline char *put(char *at, const char *end, const void *bytes, size_t size) {
    if (!at || size > (size_t)(end - at)) return NULL;
    return size ? (char *)memcpy(at, bytes, size) + size : at;
}

static char *put_value(char *at, const char *end, const fm_value *value) {
    tag head = {value->kind, value->plain, value->type != NULL,
                value->kind == FM_BOOL ? value->boolean : value->length};
    at = put(at, end, &head, sizeof head);
    if (value->type) at = put(at, end, &value->type, sizeof value->type);
    if (value->kind == FM_NUMBER || value->kind == FM_STRING) return put(at, end, value->text, value->length);
    for (size_t i = 0; at && fm_is_container(value) && i < value->length; i++) {
        if (value->kind == FM_MAP) {
            fm_str name = value->fields[i].name;
            if (name.length > UINT8_MAX) return NULL;
            at = put(at, end, &(uint8_t){(uint8_t)name.length}, 1);
            at = put(at, end, name.data, name.length);
        }
        at = put_value(at, end, fm_child(value, i));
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

static const char *take_value(fm_arena *arena, const char *at, fm_value *value) {
    tag head;
    at = take(at, &head, sizeof head);
    *value = (fm_value){.kind = head.kind, .plain = head.plain};
    if (head.typed) at = take(at, &value->type, sizeof value->type);
    if (head.kind == FM_BOOL) value->boolean = head.length;
    if (head.kind == FM_BOOL || head.kind == FM_NULL) return at;
    value->length = head.length;
    if (head.kind == FM_LIST) {
        fm_value *items = FM_ARENA_ARRAY(arena, fm_value, head.length);
        for (size_t i = 0; i < head.length; i++)
            at = take_value(arena, at, &items[i]);
        value->items = items;
    } else if (head.kind == FM_MAP) {
        fm_field *fields = FM_ARENA_ARRAY(arena, fm_field, head.length);
        for (size_t i = 0; i < head.length; i++) {
            uint8_t length;
            at = take(at, &length, sizeof length);
            fields[i].name = (fm_str){at, length};
            at = take_value(arena, at + length, &fields[i].value);
        }
        value->fields = fields;
    } else {
        value->text = at;
        at += head.length;
    }
    return at;
}

fm_value fm_unpack(fm_arena *arena, const char *bytes) {
    fm_value value;
    take_value(arena, bytes, &value);
    return value;
}
