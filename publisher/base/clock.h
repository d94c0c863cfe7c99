/* Monotonic time. Any thread. */
#pragma once

#include <stdint.h>

/* Counts a suspended machine's time too, so that a lease is not trusted after it. */
int64_t clock_ms(void);
