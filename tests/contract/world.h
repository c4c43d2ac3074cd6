/* The Kafka that a test runs against: a broker, or the simulator's. Each test gets a group and topics of its
 * own. */
#pragma once

#include "worker/runtime/ports.h"

enum { WORLD_MAX_POLL_MS = 2000 };

typedef struct {
    fm_ports *ports;
    char name[48]; /* The group's, and the start of any other name. */
} world;

/* `brokers` is NULL for the simulator. With `polls_rarely` a member may go without a poll for minutes, and
 * otherwise for WORLD_MAX_POLL_MS. */
world world_open(const char *brokers, bool polls_rarely);
/* As a worker that dies between sending its offsets and committing, which no call of a port can do. */
void world_leave_offset_pending(const world *opened, const char *transactional_id, fm_topic_partition offset);
void world_close(world *opened);
