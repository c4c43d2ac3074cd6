#include "core/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/base/memory.h"

enum { KEPT_BYTES = 4 << 20 };

void fm_buffer_grow(fm_buffer *buffer, size_t extra) {
    buffer->capacity = FM_MAX(2 * buffer->capacity, buffer->length + extra + 256);
    buffer->data = fm_resize(buffer->data, buffer->capacity, 1);
}

void fm_buffer_printf(fm_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    va_start(arguments, format);
    vsnprintf(fm_buffer_reserve(buffer, length + 1), length + 1, format, arguments);
    va_end(arguments);
    buffer->length += length;
}

void fm_buffer_reset(fm_buffer *buffer) {
    if (buffer->capacity > KEPT_BYTES) fm_buffer_free(buffer);
    buffer->length = 0;
}

void fm_buffer_free(fm_buffer *buffer) {
    free(buffer->data);
    *buffer = (fm_buffer){0};
}

void fm_buffer_add_printable(fm_buffer *buffer, fm_str text) {
    for (size_t at = 0; at < text.length;) {
        const unsigned char *bytes = (const unsigned char *)text.data + at;
        size_t length = fm_utf8_character(text.data + at, text.data + text.length);
        bool is_control =
            bytes[0] < ' ' || bytes[0] == 0x7f || (length && bytes[0] == 0xc2 && bytes[1] < 0xa0);
        if (length && !is_control) {
            fm_buffer_add(buffer, (fm_str){text.data + at, length});
            at += length;
            continue;
        }
        if (bytes[0] == '\n')
            fm_buffer_add(buffer, FM_STR("\\n"));
        else
            fm_buffer_printf(buffer, "\\x%02x", bytes[0]);
        at++;
    }
}
