/* Reads Avro containers, a block at a time. */
#pragma once

#include "core/pipeline/pipeline.h"
#include "worker/file/input.h"
#include "worker/file/item.h"

/* It owns the types of all that it has read, from any file. */
typedef struct fm_container_reader fm_container_reader;

/* Borrows the pipeline. NULL if its reader schema is wrong. */
fm_container_reader *fm_container_reader_new(const fm_pipeline *pipeline, fm_error *error);
void fm_container_reader_destroy(fm_container_reader *reader);

void fm_container_reader_start(fm_container_reader *reader, fm_input *input);
fm_item_kind fm_container_reader_next(fm_container_reader *reader, fm_arena *arena, fm_item *item);
