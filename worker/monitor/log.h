/* The log: one line an event on standard error, from any thread. Control characters are escaped and
 * known secrets are masked. */
#pragma once

#include "core/base/buffer.h"

typedef enum { FM_LOG_INFO, FM_LOG_WARNING, FM_LOG_ERROR } fm_log_level;
typedef enum {
    FM_LOG_PLAIN, /* For commands that end: "flatmill: warning: text". */
    FM_LOG_TEXT,  /* With the time and the level. */
    FM_LOG_JSON,
} fm_log_format;

void fm_log_set_format(fm_log_format format);
/* From now on this text is replaced wherever it would be logged. */
void fm_log_hide(fm_str secret);
/* Appends `text` with those secrets masked, for what is shown elsewhere than in the log. */
void fm_log_mask(fm_str text, fm_buffer *out);
void fm_log(fm_log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* For "file:line:column: message", which editors look for at the start of a line: no prefix, unless the log
 * is JSON. */
void fm_log_diagnostic(fm_log_level level, fm_str line);
