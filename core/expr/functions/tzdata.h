/* The system's time zones, through cctz. Safe on any thread. Offsets are seconds east of UTC. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct fm_zone_rules fm_zone_rules;

typedef struct {
    int seconds;
    const char *abbreviation;
} fm_zone_offset;

/* When clocks show a local time, in seconds since 1970. All three are equal unless a change of offset repeats
 * it (`by_old_offset` is the earlier) or skips it (`by_old_offset` is the later). */
typedef struct {
    int64_t by_old_offset, change, by_new_offset;
} fm_zone_instants;

/* NULL if there is no such zone. The rules live as long as the process. */
const fm_zone_rules *fm_tzdata_find(const char *name, size_t length);
fm_zone_offset fm_tzdata_offset(const fm_zone_rules *rules, int64_t epoch_seconds);
fm_zone_instants fm_tzdata_instants(const fm_zone_rules *rules, int64_t local_seconds);

#ifdef __cplusplus
}
#endif
