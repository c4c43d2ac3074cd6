#pragma once

#include "core/base/arena.h"

fm_str fm_base64_encode(fm_arena *arena, fm_str bytes);
/* Takes the standard alphabet, padded. */
bool fm_base64_decode(fm_arena *arena, fm_str text, fm_str *bytes);
