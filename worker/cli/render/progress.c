#include "worker/cli/render/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { FIRST_DELAY_MS = 300, INTERVAL_MS = 100 };

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

fm_progress fm_progress_start(bool wanted) {
    return (fm_progress){.enabled = wanted && isatty(STDERR_FILENO), .due_ms = now_ms() + FIRST_DELAY_MS};
}

void fm_progress_show(fm_progress *progress, const char *format, ...) {
    if (!progress->enabled || now_ms() < progress->due_ms) return;
    char text[160];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    /* A line that wraps cannot be redrawn. */
    struct winsize terminal = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
    fprintf(stderr, "\r%.*s\033[K", terminal.ws_col ? terminal.ws_col - 1 : (int)sizeof text, text);
    progress->shown = true;
    progress->due_ms = now_ms() + INTERVAL_MS;
}

void fm_progress_clear(fm_progress *progress) {
    if (progress->shown) fputs("\r\033[K", stderr);
    progress->shown = false;
}
