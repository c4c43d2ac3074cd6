/* Writes a time by a pattern. */
#pragma once

#include "core/expr/functions/time_pattern.h"
#include "core/expr/functions/zone.h"

/* As the clocks of `zone` show the instant that lies `nanos` after the second. */
fm_str fm_time_write(fm_arena *arena, const fm_time_pattern *pattern, int64_t epoch_seconds, int64_t nanos,
                     const fm_zone *zone);
