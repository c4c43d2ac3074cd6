/* What each loop last said of itself. Any thread may call. */
#pragma once

#include "core/base/buffer.h"

enum { FM_MAX_THREADS = 256 };

/* `obstacle` says why the loop is not at work, or is NULL. A report also shows that the loop is alive. */
void fm_health_report(size_t loop, const char *obstacle);
/* Appends a line for each loop that is not at work. */
bool fm_health_is_ready(fm_buffer *reasons);
/* Appends a line for each loop that has not reported for that long. */
bool fm_health_is_alive(int64_t silence_ms, fm_buffer *reasons);
