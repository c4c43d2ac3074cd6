/* Buffered writing that remembers its first failure, so that callers need not check each write. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

/* Start from {.descriptor = ..., .name = ...}. Append to `buffer`, then call fm_output_drain. */
typedef struct {
    int descriptor;
    const char *name;
    fm_buffer buffer;
    int failure; /* An errno. */
} fm_output;

enum { FM_OUTPUT_BYTES = 256 << 10 };
/* As a descriptor: everything stays in the buffer. */
enum { FM_OUTPUT_IN_MEMORY = -2 };

void fm_output_flush(fm_output *output);

/* Writes if enough has gathered. */
static inline void fm_output_drain(fm_output *output) {
    if (output->buffer.length >= FM_OUTPUT_BYTES) fm_output_flush(output);
}

/* False, with the cause, once a write has failed. */
bool fm_output_check(const fm_output *output, fm_error *error);
/* Flushes and frees, and closes unless it is a standard stream. It can still be checked. */
void fm_output_close(fm_output *output);
