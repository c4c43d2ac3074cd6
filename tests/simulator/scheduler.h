/* Virtual time, chance and coroutines. One thing runs at a time, and time jumps to the next event, so a seed
 * decides a whole run. The caller of sim_begin is a coroutine like the others. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Times are in microseconds. */
#define MS ((int64_t)1000)
#define SECONDS (1000 * MS)

void sim_begin(uint64_t seed);
/* Every coroutine must have returned. Timers are dropped. */
void sim_end(void);

int64_t sim_now(void);
/* The true time, in milliseconds since the epoch. */
int64_t sim_wall_ms(void);

uint64_t sim_random(void);
/* Both ends are included. */
int64_t sim_between(int64_t low, int64_t high);
bool sim_one_in(int64_t count);

void sim_spawn(void (*run)(void *context), void *context);
/* The running coroutine's, or NULL in the first. */
void *sim_context(void);
void sim_sleep(int64_t duration);
/* Sleeps until `deadline`, or until sim_signal is called with the same address. */
void sim_wait(const void *signal, int64_t deadline);
void sim_signal(const void *signal);

/* A timer. It must not sleep. */
void sim_after(int64_t delay, void (*fire)(void *context), void *context);
void sim_cancel(void (*fire)(void *context), void *context);

extern bool sim_is_logging;
void sim_write_log(const char *who, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define sim_log(...) (sim_is_logging ? sim_write_log(__VA_ARGS__) : (void)0)
