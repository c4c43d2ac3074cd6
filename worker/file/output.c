#include "worker/file/output.h"

#include <errno.h>
#include <unistd.h>

void fm_output_flush(fm_output *output) {
    if (output->descriptor == FM_OUTPUT_IN_MEMORY) return;
    fm_buffer *buffer = &output->buffer;
    for (size_t done = 0; done < buffer->length && !output->failure;) {
        ssize_t count = write(output->descriptor, buffer->data + done, buffer->length - done);
        if (count >= 0) done += (size_t)count;
        if (count < 0 && errno != EINTR) output->failure = errno;
    }
    fm_buffer_reset(buffer);
}

bool fm_output_check(const fm_output *output, fm_error *error) {
    return !output->failure ||
           fm_fail(error, FM_E_FATAL, "cannot write to %s: %s", output->name, strerror(output->failure));
}

void fm_output_close(fm_output *output) {
    fm_output_flush(output);
    fm_buffer_free(&output->buffer);
    /* A network file system may report a full disk only now. */
    if (output->descriptor > STDERR_FILENO && close(output->descriptor) != 0 && !output->failure)
        output->failure = errno;
    output->descriptor = -1;
}
