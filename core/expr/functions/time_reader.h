/* Reads text by a time pattern, strictly. */
#pragma once

#include "core/expr/functions/time_pattern.h"
#include "core/expr/functions/zone.h"

/* `zone` counts unless the text has its own. What the pattern lacks is as in 1970-01-01T00:00:00. */
bool fm_time_read(const fm_time_pattern *pattern, fm_str text, const fm_zone *zone, fm_instant *instant);
