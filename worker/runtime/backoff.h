/* Waiting out an outage: how long to pause, and what to log meanwhile. */
#pragma once

#include "worker/runtime/ports.h"

/* Start from {.clock = ...}. */
typedef struct {
    fm_clock *clock;
    fm_error cause; /* FM_OK while there is none. */
    int64_t since_ms, logged_at_ms, pause_ms;
} fm_backoff;

/* Returns the pause before the next try, which grows. */
int64_t fm_backoff_note(fm_backoff *backoff, const fm_error *cause);
void fm_backoff_end(fm_backoff *backoff);
/* For commands that end: whether they have waited long enough to give up. */
bool fm_backoff_is_long(const fm_backoff *backoff);
/* For commands that someone waits for: pauses, or is false if `cause` is no outage or has lasted a few
 * seconds. */
bool fm_backoff_wait(fm_backoff *backoff, const fm_error *cause);
