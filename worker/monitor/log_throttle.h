/* For events that can repeat very often. The first of a kind is logged at once; the rest are counted, and
 * logged as one line every few seconds. Any thread may call. */
#pragma once

#include "worker/monitor/log.h"

/* `kind` names the events, as in "invalid_json dead letters". `text` describes the first of `count`. */
void fm_log_throttled(fm_log_level level, const char *kind, int64_t count, const char *text);
/* Logs the counts that have waited long enough or, at the end, all. */
void fm_log_throttle_flush(bool is_end);
