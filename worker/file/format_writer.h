/* What the writer of each output format gives. */
#pragma once

#include "core/codec/codec.h"

/* The first member of each format's own struct. */
typedef struct fm_file_writer {
    fm_encoder encoder; /* For the engine. Its bytes may mean something to `add` alone. */
    bool (*add)(struct fm_file_writer *writer, fm_str encoded, fm_error *error);
    /* Optional. Writes what was held back. The types of the records that were added must still exist. */
    bool (*finish)(struct fm_file_writer *writer, fm_error *error);
    void (*destroy)(struct fm_file_writer *writer);
} fm_file_writer;
