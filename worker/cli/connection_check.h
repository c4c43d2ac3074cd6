/* check --connect: what a worker would meet at its start, found without creating or writing anything. */
#pragma once

#include "core/pipeline/pipeline.h"

/* Prints what is in order and logs each problem. False if there is any. */
bool fm_connection_check(const fm_pipeline *pipeline);
