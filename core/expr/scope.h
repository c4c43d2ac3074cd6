/* What paths and expressions see. */
#pragma once

#include "core/base/error.h"
#include "core/record/message.h"
#include "core/record/value.h"

typedef struct {
    fm_arena *arena;
    const fm_value *record;
    const fm_message *message;
    int64_t group_size; /* For groupSize(). */
    fm_error *error;
    int64_t *backtracked; /* If set, adds up the work of all of a message's regular expressions. */
    bool has_no_binary;   /* Spares the search for values to spell. */
} fm_scope;
