/* The plans for reading each schema that input was written with. It owns the types of all that they read.
 * For one thread. */
#pragma once

#include "core/base/table.h"
#include "core/codec/avro/decode.h"
#include "core/pipeline/pipeline.h"

/* Start from {0}. */
typedef struct {
    fm_arena arena;
    const fm_avro_schema *wanted; /* The reader schema, or NULL. */
    bool keeps_binary;
    fm_table plans; /* By whatever names a schema in the input. */
    size_t text_bytes;
} fm_avro_readers;

void fm_avro_readers_free(fm_avro_readers *readers);

/* Copies the name and borrows the schema. */
const fm_avro_reader *fm_avro_readers_add(fm_avro_readers *readers, fm_str name,
                                          const fm_avro_schema *written);
/* For a container, which names its schema by its text. NULL if that is no schema. */
const fm_avro_reader *fm_avro_readers_for_text(fm_avro_readers *readers, fm_str text, fm_error *error);

/* Compiles a pipeline's schema file, for as long as the arena lasts. An option that is not set gives NULL.
 * Fails with FM_E_FATAL. */
bool fm_avro_schema_file(const fm_file *file, fm_arena *arena, const fm_avro_schema **schema,
                         fm_error *error);
