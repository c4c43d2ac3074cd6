/* What GROUP.replayed holds for each dead letter that was replayed. schemas/ describes it. */
#pragma once

#include "core/base/error.h"
#include "core/record/message.h"

/* Names the letter that is, or ends with, this message of the error topic. The timestamp tells it from a
 * letter that gets the same offset after the topic is deleted and made again. */
fm_str fm_replay_mark_key(fm_arena *arena, const fm_message *message);
fm_str fm_replay_mark_value(fm_arena *arena, int64_t now_ms);

/* Where the marked letter is. False if the key is no mark's. */
bool fm_replay_mark_place(fm_arena *arena, fm_str key, fm_origin *place);
/* False if a later release wrote it, and may mean something else by it. */
bool fm_replay_mark_check(fm_arena *arena, fm_str value, fm_error *error);
