/* Finds the values that `order` would lose, and lists paths in its messages. */
#pragma once

#include "core/expr/marks.h"
#include "core/expr/path.h"

/* Paths for one message: as many as fit, and how many there are. Start from {0}. */
typedef struct {
    const char *text, *first;
    size_t shown, count;
} fm_path_listing;

void fm_path_listing_add(fm_path_listing *listing, fm_arena *arena, const char *path, const char *remark);
/* Such as "/a, /b and 7 more". */
const char *fm_path_listing_text(const fm_path_listing *listing, fm_arena *arena);

/* Fails with extra_field unless every value is at or under a mark with a note. `discarded` marks the scope's
 * record, and `listed` marks what is left of it without the discarded values. */
bool fm_refuse_extra_fields(const fm_scope *scope, const fm_mark *discarded, const fm_mark *listed);
