/* Growing bytes on the heap. */
#pragma once

#include "core/base/str.h"

/* Start from {0}. Set `length` lower to take bytes back. */
typedef struct {
    char *data;
    size_t length, capacity;
} fm_buffer;

void fm_buffer_grow(fm_buffer *buffer, size_t extra);

/* Room for `extra` more bytes; add what you write there to `length`. */
static inline char *fm_buffer_reserve(fm_buffer *buffer, size_t extra) {
    if (buffer->capacity - buffer->length <= extra) fm_buffer_grow(buffer, extra);
    return buffer->data + buffer->length;
}

static inline void fm_buffer_add(fm_buffer *buffer, fm_str bytes) {
    char *end = fm_buffer_reserve(buffer, bytes.length);
    if (bytes.data) memcpy(end, bytes.data, bytes.length);
    buffer->length += bytes.length;
}

static inline void fm_buffer_add_byte(fm_buffer *buffer, char byte) {
    *fm_buffer_reserve(buffer, 1) = byte;
    buffer->length++;
}

/* Valid until the buffer next changes. */
static inline fm_str fm_buffer_text(const fm_buffer *buffer) {
    return (fm_str){buffer->data ? buffer->data : "", buffer->length};
}

/* Safe for a terminal: control characters and bytes that are no UTF-8 become \n or \x1b. */
void fm_buffer_add_printable(fm_buffer *buffer, fm_str text);
/* Leaves a NUL after the text. */
void fm_buffer_printf(fm_buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Empties it, and gives the memory back if one large message had inflated it. */
void fm_buffer_reset(fm_buffer *buffer);
void fm_buffer_free(fm_buffer *buffer);
