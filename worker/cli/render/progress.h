/* One line of progress on standard error, redrawn in place. A job that ends at once never shows it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool enabled, shown;
    int64_t due_ms;
} fm_progress;

/* It stays off unless standard error is a terminal and it is `wanted`. */
fm_progress fm_progress_start(bool wanted);
/* Redraws the line, if that is due. */
void fm_progress_show(fm_progress *progress, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Call it before anything else goes to the terminal, and at the end. */
void fm_progress_clear(fm_progress *progress);
