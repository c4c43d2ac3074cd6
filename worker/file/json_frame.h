/* Finds where a JSON value ends as its bytes arrive, looking at each once and building nothing. It passes
 * every valid value, and notices the faults that would make a cut-off line swallow the lines after it. */
#pragma once

#include "core/base/str.h"

typedef enum { FM_FRAME_OPEN, FM_FRAME_CLOSED, FM_FRAME_BROKEN } fm_frame_state;

/* Start from {0}, at the value's first byte. */
typedef struct {
    fm_frame_state state;
    size_t depth;
    bool in_string, in_escape, in_word, after_value;
} fm_json_frame;

/* Returns how many of the bytes belong to the value: all of them while it stays open. */
size_t fm_json_frame_scan(fm_json_frame *frame, fm_str bytes);
