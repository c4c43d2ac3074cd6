/* The record tree. Values are immutable: a stage builds new nodes along the path it changes and
 * shares the rest. Every value is held in its JSON form, whatever it was read from: an Avro timestamp
 * is its ISO 8601 text and a decimal is its digits, each with a `type` that says what it was. So no
 * stage, expression or stored format needs a second case for Avro. Only scalars that nothing reads may
 * stay binary. */
#pragma once

#include "core/base/arena.h"
#include "core/base/buffer.h"

typedef enum { FM_NULL, FM_BOOL, FM_NUMBER, FM_STRING, FM_LIST, FM_MAP } fm_kind;
/* Scalars that have no text yet: see codec/avro/binary.h. Only stages that set `only_moves` meet them. */
enum { FM_BINARY_NUMBER = FM_MAP + 1, FM_BINARY_STRING };

enum { FM_PADDED_BYTES = 32 };

typedef struct fm_type fm_type;
typedef struct fm_field fm_field;

typedef struct fm_value {
    uint8_t kind; /* An fm_kind. */
    union {
        uint8_t hints; /* All of them, to clear at once. */
        struct {
            /* For writers: the string, or every name of the map, needs no escape in JSON. */
            bool plain : 1;
            /* The fields are from fm_shaped_fields. Clear it with any change to `fields` or `length`. */
            bool shaped : 1;
            bool flat : 1; /* Counts only if `shaped`: no value of the map is a container. */
            /* The text is shorter than FM_PADDED_BYTES, and that many may be read. Clear it with
             * any change to `text`. */
            bool padded : 1;
        };
        bool is_no_item : 1; /* Of a null: a pivot put it where an empty list has no item. */
    };
    /* Of a flattened value: the union branches that its name leads through, or 0. See stage/branches.h. */
    uint16_t branches;
    uint32_t length; /* Bytes of text, items or fields. */
    union {
        bool boolean;
        const char *text; /* Valid UTF-8, or a JSON number as it was spelled. */
        const struct fm_value *items;
        const fm_field *fields; /* In order, with distinct names. */
    };
    const fm_type *type; /* NULL unless it was read from Avro or cast. */
} fm_value;

struct fm_field {
    fm_str name;
    fm_value value;
};

/* These borrow their argument. */
static inline fm_value fm_null(void) {
    return (fm_value){.kind = FM_NULL};
}

static inline fm_value fm_bool(bool boolean) {
    return (fm_value){.kind = FM_BOOL, .boolean = boolean};
}

static inline fm_value fm_number(fm_str spelling) {
    return (fm_value){.kind = FM_NUMBER, .length = (uint32_t)spelling.length, .text = spelling.data};
}

static inline fm_value fm_string(fm_str text) {
    return (fm_value){.kind = FM_STRING, .length = (uint32_t)text.length, .text = text.data ? text.data : ""};
}

static inline fm_value fm_list(const fm_value *items, size_t count) {
    return (fm_value){.kind = FM_LIST, .length = (uint32_t)count, .items = items};
}

static inline fm_value fm_map(const fm_field *fields, size_t count) {
    return (fm_value){.kind = FM_MAP, .length = (uint32_t)count, .fields = fields};
}

/* For hot paths, with the kind and hints of `head`. Member by member: a whole value would be built aside, and
 * loading that stalls on its narrow stores. */
static inline void fm_value_set(fm_value *value, fm_value head, size_t length, const void *data) {
    memcpy(value, &head, offsetof(fm_value, length));
    value->length = (uint32_t)length;
    value->text = data;
    value->type = NULL;
}

fm_value fm_integer(fm_arena *arena, int64_t number);

/* Of a string or a number. */
static inline fm_str fm_text(const fm_value *value) {
    return (fm_str){value->text, value->length};
}

static inline bool fm_is_container(const fm_value *value) {
    return value->kind == FM_LIST || value->kind == FM_MAP;
}

static inline bool fm_is_binary(const fm_value *value) {
    return value->kind >= FM_BINARY_NUMBER;
}

/* The item or field at `position` of a container. */
static inline const fm_value *fm_child(const fm_value *container, size_t position) {
    return container->kind == FM_LIST ? &container->items[position] : &container->fields[position].value;
}

/* For messages: "null", "a boolean", "a number", "a string", "a list" or "a map". */
const char *fm_kind_phrase(const fm_value *value);

/* NULL if `map` is NULL, no map, or lacks the name. A linear search: use fm_map_builder for many. */
const fm_value *fm_map_get(const fm_value *map, fm_str name);
/* The list of a map's values. */
fm_value fm_map_values(fm_arena *arena, const fm_value *map);

/* A copy that shares only types with the original. */
fm_value fm_value_copy(fm_arena *arena, const fm_value *value);
/* Whether containers nest more than `depth` deep. Recurses no further than that. */
bool fm_value_deeper_than(const fm_value *value, size_t depth);
