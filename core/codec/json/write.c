#include "core/codec/json/json.h"

#include "core/base/copy.h"
#include "core/codec/json/scan.h"
#include "core/record/shape.h"

/* Room for a word or for the marks around a name or a scalar. */
enum { MARK_BYTES = 16, LONGEST_ESCAPE = 6 };

/* Writers pass the position along, and the buffer's length is set only when it grows and at the end. */
static inline char *make_room(fm_buffer *out, char *at, size_t bytes) {
    if ((size_t)(out->data + out->capacity - at) > bytes + MARK_BYTES) return at;
    out->length = (size_t)(at - out->data);
    return fm_buffer_reserve(out, bytes + MARK_BYTES);
}

static const char *next_to_escape(const char *at, const char *end) {
    while ((at = fm_json_scan(at, end)) < end && (signed char)*at < 0)
        while (at < end && (signed char)*at < 0)
            at++;
    return at;
}

static char *put_escape(char *at, char byte) {
    static const char letters['\\' + 1] = {
        ['"'] = '"', ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    static const char hex[] = "0123456789abcdef";
    *at++ = '\\';
    if ((*at = letters[(unsigned char)byte])) return at + 1;
    return mempcpy(at, (char[]){'u', '0', '0', hex[byte >> 4], hex[byte & 15]}, LONGEST_ESCAPE - 1);
}

static char *put_escaped(fm_buffer *out, char *at, fm_str text) {
    for (const char *from = text.data, *end = from + text.length; from < end;) {
        const char *stop = next_to_escape(from, end);
        at = mempcpy(make_room(out, at, (size_t)(stop - from)), from, (size_t)(stop - from));
        if (stop == end) break;
        at = put_escape(at, *stop);
        from = stop + 1;
    }
    return at;
}

static inline char *put_string(fm_buffer *out, char *at, fm_str text, bool plain) {
    at = make_room(out, at, text.length);
    *at++ = '"';
    at = plain ? fm_copy_bytes(at, text) : put_escaped(out, at, text);
    *at++ = '"';
    return at;
}

/* With no branch on the length or the kind, which could not be predicted. */
static inline char *put_padded(char *at, const fm_value *value) {
    size_t quotes = value->kind == FM_STRING, length = value->length;
    const char *text = value->text;
    *at = '"';
    at += quotes;
    memcpy(at, text, FM_PADDED_BYTES);
    at[length] = '"';
    return at + length + quotes;
}

static char *put_container(fm_buffer *out, char *at, const fm_value *container);

/* Leaves room for one more mark. */
static inline __attribute__((always_inline)) char *put_value(fm_buffer *out, char *at,
                                                             const fm_value *value) {
    if (value->padded && (value->plain || value->kind == FM_NUMBER))
        return put_padded(make_room(out, at, FM_PADDED_BYTES), value);
    if (value->kind == FM_STRING) return put_string(out, at, fm_text(value), value->plain);
    if (value->kind == FM_NUMBER) return fm_copy_bytes(make_room(out, at, value->length), fm_text(value));
    at = make_room(out, at, 0);
    if (value->kind == FM_NULL) return mempcpy(at, "null", 4);
    if (value->kind == FM_BOOL) return value->boolean ? mempcpy(at, "true", 4) : mempcpy(at, "false", 5);
    return make_room(out, put_container(out, at, value), 0);
}

/* Cached names come with their punctuation, and most are copied as one block. */
static char *put_shaped(fm_buffer *out, char *at, const fm_value *map) {
    enum { ROOM = FM_NAME_PADDING + FM_PADDED_BYTES };
    size_t start = (size_t)(at - out->data);
    const char *limit = at;
    for (const fm_field *field = map->fields, *end = field + map->length; field < end; field++) {
        fm_str name = fm_punctuated(field->name);
        if (__builtin_expect(at >= limit || name.length > FM_NAME_PADDING, false)) {
            at = make_room(out, at, name.length + ROOM);
            limit = out->data + out->capacity - ROOM - MARK_BYTES;
            for (size_t done = FM_NAME_PADDING; done < name.length; done += FM_NAME_PADDING)
                memcpy(at + done, name.data + done, FM_NAME_PADDING);
        }
        memcpy(at, name.data, FM_NAME_PADDING);
        at += name.length;
        if (__builtin_expect(field->value.padded && field->value.plain, true)) {
            at = put_padded(at, &field->value);
        } else {
            at = put_value(out, at, &field->value);
            limit = out->data + out->capacity - ROOM - MARK_BYTES;
        }
    }
    out->data[start] = '{'; /* In place of the first comma. */
    *at++ = '}';
    return at;
}

static char *put_container(fm_buffer *out, char *at, const fm_value *container) {
    if (container->shaped && container->length) return put_shaped(out, at, container);
    const fm_value self = *container; /* A copy that the bytes written cannot alias. */
    *at++ = self.kind == FM_MAP ? '{' : '[';
    if (self.kind == FM_MAP) {
        for (size_t i = 0; i < self.length; i++) {
            at = put_string(out, at, self.fields[i].name, self.plain);
            *at++ = ':';
            at = put_value(out, at, &self.fields[i].value);
            *at++ = ',';
        }
    } else {
        for (size_t i = 0; i < self.length; i++) {
            at = put_value(out, at, &self.items[i]);
            *at++ = ',';
        }
    }
    at -= self.length > 0; /* The last comma. */
    *at++ = self.kind == FM_MAP ? '}' : ']';
    return at;
}

void fm_json_write(const fm_value *value, fm_buffer *out) {
    char *end = put_value(out, fm_buffer_reserve(out, 0), value);
    out->length = (size_t)(end - out->data);
}

static size_t string_size(fm_str text, bool plain) {
    size_t size = text.length + 2;
    if (plain || !text.length) return size;
    char escape[LONGEST_ESCAPE];
    for (const char *at = text.data, *end = at + text.length; (at = next_to_escape(at, end)) < end; at++)
        size += (size_t)(put_escape(escape, *at) - escape) - 1;
    return size;
}

size_t fm_json_size(const fm_value *value) {
    switch ((fm_kind)value->kind) {
    case FM_NULL: return strlen("null");
    case FM_BOOL: return strlen(value->boolean ? "true" : "false");
    case FM_NUMBER: return value->length;
    case FM_STRING: return string_size(fm_text(value), value->plain);
    default: break;
    }
    size_t size = value->length ? value->length + 1 : 2; /* Brackets and commas. */
    for (size_t i = 0; i < value->length; i++) {
        if (value->kind == FM_MAP) size += string_size(value->fields[i].name, value->plain) + 1;
        size += fm_json_size(fm_child(value, i));
    }
    return size;
}

fm_str fm_json_text(fm_arena *arena, const fm_value *value) {
    fm_buffer out = {0};
    fm_json_write(value, &out);
    fm_str text = fm_arena_copy(arena, fm_buffer_text(&out));
    fm_buffer_free(&out);
    return text;
}

static bool encode(void *context, fm_arena *arena, fm_str topic, const fm_value *record, fm_buffer *out,
                   fm_error *error) {
    (void)context, (void)arena, (void)topic, (void)error;
    fm_json_write(record, out);
    return true;
}

fm_encoder fm_json_encoder(void) {
    return (fm_encoder){.encode = encode};
}
