/* Every option outside the stages and the tests. */
#pragma once

#include "core/pipeline/definition.h"

extern const fm_option fm_pipeline_options[];
