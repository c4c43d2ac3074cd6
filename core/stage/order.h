#pragma once

#include "core/stage/stage.h"

extern const fm_stage_type fm_order_stage;

/* Whether all results have the same fields. If so, gives their names, or none if the results are lists. */
bool fm_order_columns(const void *config, fm_texts *names);
