#pragma once

#include "core/stage/stage.h"

extern const fm_stage_type fm_pivot_stage;

/* The pivot's `field`, if each result still holds it whole. Otherwise NULL. */
const fm_path *fm_pivot_kept_field(const void *config);
