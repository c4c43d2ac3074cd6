#pragma once

#include <stdint.h>

/* Since the epoch, to compare with messages' timestamps. */
int64_t fm_now_ms(void);
/* Never steps: for intervals and deadlines. */
int64_t fm_uptime_ms(void);
int64_t fm_uptime_us(void);
void fm_sleep_ms(int64_t duration_ms);
