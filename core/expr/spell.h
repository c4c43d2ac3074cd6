/* Paths as text, for messages. */
#pragma once

#include "core/expr/match.h"

typedef struct fm_path fm_path;

/* Spelled with a leading slash and quoted where needed; terminated. */
const char *fm_path_text(const fm_path *path);
/* Works that text out from the steps. */
const char *fm_path_spell(fm_arena *arena, const fm_path *path);
/* Such as /a/'b c'[0]; terminated. */
const char *fm_match_text(fm_arena *arena, const fm_match *match);
