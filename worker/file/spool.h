/* Rows that wait in a nameless file under $TMPDIR until their header is known. */
#pragma once

#include "core/base/error.h"

typedef struct fm_spool fm_spool;

/* A row, and a number whose meaning is the caller's. */
typedef struct {
    fm_str bytes;
    size_t note;
} fm_spooled;

fm_spool *fm_spool_new(fm_error *error);
void fm_spool_destroy(fm_spool *spool);

bool fm_spool_add(fm_spool *spool, fm_spooled row, fm_error *error);
/* Hands each row to `visit`, in order, until that fails. No row may be added afterwards. */
bool fm_spool_replay(fm_spool *spool, bool (*visit)(void *context, fm_spooled row, fm_error *error),
                     void *context, fm_error *error);
