#include "worker/file/input.h"

#include <errno.h>
#include <unistd.h>

/* Small enough to stay in the processor's cache while it is parsed. */
enum { READ_BYTES = 128 << 10 };

static bool end(fm_input *input, int failure) {
    input->ended = true;
    input->failure = failure;
    return false;
}

bool fm_input_read(fm_input *input) {
    if (input->ended) return false;
    if (input->before_read.call && !input->before_read.call(input->before_read.context))
        return end(input, ECANCELED);
    fm_buffer *buffer = &input->buffer;
    if (input->taken) {
        buffer->length -= input->taken;
        memmove(buffer->data, buffer->data + input->taken, buffer->length);
        input->taken = 0;
    }
    ssize_t count;
    do
        count = read(input->descriptor, fm_buffer_reserve(buffer, READ_BYTES), READ_BYTES);
    while (count < 0 && errno == EINTR);
    if (count <= 0) return end(input, count ? errno : 0);
    buffer->length += (size_t)count;
    input->bytes_read += (uint64_t)count;
    return true;
}

bool fm_input_need(fm_input *input, size_t length) {
    while (fm_input_window(input).length < length)
        if (!fm_input_read(input)) return false;
    return true;
}

void fm_input_free(fm_input *input) {
    fm_buffer_free(&input->buffer);
}
