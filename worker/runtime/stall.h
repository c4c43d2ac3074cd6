/* While brokers do not answer, producers hold their records back. So a partition's end says nothing about the
 * present until the brokers have answered for long enough for producers to have tried again. */
#pragma once

#include "worker/runtime/ports.h"

/* Start from {.clock = ...}. */
typedef struct {
    fm_clock *clock;
    int64_t began_ms, settled_ms; /* Uptimes. */
} fm_stall;

/* The brokers have not answered from the uptime `since_ms` until now. */
void fm_stall_note(fm_stall *stall, int64_t since_ms);
/* The same, if a request that began then has taken unusually long. */
void fm_stall_note_wait(fm_stall *stall, int64_t since_ms);
/* How far before the present the latest time lies that producers can be taken to have delivered. */
int64_t fm_stall_delay_ms(const fm_stall *stall);
