#include "core/record/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/record/memory.h"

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
