/* The merge stage: it puts records into groups, and decides what becomes of a group that closes. */
#pragma once

#include "core/stage/merge/options.h"

/* Its config is an fm_merge. */
extern const fm_stage_type fm_merge_stage;
