/* Dates and times as ISO 8601 text, both ways and without loss. */
#pragma once

#include "core/record/instant.h"

/* In the Gregorian calendar, also before it was in use. */
typedef struct {
    int64_t year, month, day;
} fm_date;

fm_date fm_date_of(int64_t epoch_days);
/* False if there is no such day. */
bool fm_date_count(fm_date date, int64_t *epoch_days);

/* 2023-11-14. Years outside 0000 to 9999 get a sign and the digits they need. */
fm_str fm_date_format(fm_arena *arena, int64_t epoch_days);
/* 22:13:20.123, always with the unit's digits. False unless `count` is within a day. */
bool fm_time_format(fm_arena *arena, int64_t count, fm_time_unit unit, fm_str *text);
/* 2023-11-14T22:13:20.123Z, or without the Z if `local`. */
fm_str fm_datetime_format(fm_arena *arena, int64_t count, fm_time_unit unit, bool local);

/* These are false for text that is no such value, is finer than `unit`, or is out of range. */
bool fm_date_parse(fm_str text, int64_t *epoch_days);
bool fm_time_parse(fm_str text, fm_time_unit unit, int64_t *count);
/* Takes T or a space, and Z, an offset (converted to UTC) or neither (`local`). */
bool fm_datetime_parse(fm_str text, fm_time_unit unit, int64_t *count, bool *local);

/* Any of the three, as people and other programs write them: also in the basic form, with any number of
 * digits after the second, a space before the offset, or UTC for Z. It reads every value that fm_is_instant.
 */
bool fm_instant_parse(fm_str text, fm_instant *instant);
/* The value of its kind with 3, 6 or 9 `digits`, and the matching type; a time has 3 or 6, and a date none.
 * False if that type cannot hold it. */
bool fm_instant_value(fm_arena *arena, const fm_instant *instant, int digits, fm_rounding rounding,
                      fm_value *value);

/* The day's end counts: PostgreSQL has a time of 24:00:00. */
bool fm_time_is_within_day(int64_t count, fm_time_unit unit);
