/* A pattern of Java's DateTimeFormatter, compiled. time_reader.h and time_writer.h use it. */
#pragma once

#include "core/base/arena.h"
#include "core/base/error.h"
#include "core/record/instant.h"

enum { FM_MAX_TIME_PATTERN = 256 };

typedef enum {
    FM_PART_YEAR,
    FM_PART_MONTH,
    FM_PART_DAY,
    FM_PART_HOUR,
    FM_PART_CLOCK_HOUR, /* 1 to 12. */
    FM_PART_MINUTE,
    FM_PART_SECOND,
    FM_PART_FRACTION,
    FM_PART_HALF_DAY, /* 1 is AM. */
    FM_PART_WEEKDAY,  /* 1 is Monday. */
    FM_PART_OFFSET,
    FM_PART_ZONE,
    FM_PART_TEXT,
} fm_time_part_kind;

typedef struct {
    fm_time_part_kind kind;
    char letter;
    int count;                /* Of the letter. */
    bool is_number;           /* Written in digits. */
    int digits_after;         /* Of a number of any width: those that the numbers right after it need. */
    const char *const *names; /* For the values from 1, ending with NULL. */
    fm_str text;
} fm_time_part;

typedef struct {
    FM_VECTOR(fm_time_part) parts;
    fm_str source;
    fm_time_unit unit; /* Holds every digit that the pattern reads. */
} fm_time_pattern;

/* Borrows `source`. */
bool fm_time_pattern_compile(fm_arena *arena, fm_str source, bool for_reading, fm_time_pattern *pattern,
                             fm_error *error);

static inline bool fm_time_part_has_fixed_width(const fm_time_part *part) {
    return part->count == 2 || part->kind == FM_PART_FRACTION;
}

/* As ZZZZ: GMT+01:00. */
static inline bool fm_offset_follows_gmt(const fm_time_part *part) {
    return part->letter == 'Z' && part->count == 4;
}

/* How many X would give the offset's digits and colons. */
static inline int fm_offset_form(const fm_time_part *part) {
    return part->letter != 'Z' ? part->count : part->count < 4 ? 2 : 5;
}

static inline bool fm_offset_zero_is_z(const fm_time_part *part) {
    return part->letter == 'X' || (part->letter == 'Z' && part->count == 5);
}

/* A month or weekday is cut to three letters, unless the pattern has four. */
static inline fm_str fm_time_part_name(const fm_time_part *part, int64_t value) {
    fm_str name = fm_str_of(part->names[value - 1]);
    if (part->count < 4 && name.length > 3) name.length = 3;
    return name;
}

static inline int fm_weekday(int64_t epoch_days) {
    return (int)((epoch_days % 7 + 10) % 7) + 1;
}
