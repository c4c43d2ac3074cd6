/* The arguments that follow a time: compiled once if they are literals, and otherwise for each value. */
#pragma once

#include "core/expr/functions/arguments.h"
#include "core/expr/functions/time_pattern.h"
#include "core/expr/functions/zone.h"

/* What a function's second argument is. A third is always a zone. */
typedef enum {
    FM_TIME_PATTERN_TO_READ,
    FM_TIME_PATTERN_TO_WRITE,
    FM_TIME_EPOCH_UNIT,
    FM_TIME_STEP,
    FM_TIME_DURATION,
} fm_time_argument;

typedef struct {
    fm_time_pattern pattern;
    int64_t unit_nanos;
    int64_t millis; /* Of a step or duration. */
    fm_zone zone;
    bool has_second, has_zone;
} fm_time_arguments;

bool fm_time_arguments_prepare(fm_preparation *preparation, fm_time_argument second);
/* Gives those that were prepared, or fills `computed`. Gives NULL if one of them is null. */
bool fm_time_arguments_get(const fm_call *call, fm_time_argument second, fm_time_arguments *computed,
                           const fm_time_arguments **arguments);
