/* The oldest committed messages of a pipeline's input topics, one partition after another. It joins no group
 * and commits nothing. */
#pragma once

#include "worker/file/source.h"

/* Borrows the pipeline. Destroy the source even after a failure. */
bool fm_topic_source_open(const fm_pipeline *pipeline, fm_source *source, fm_error *error);
