#include "relay/retry.h"

#include <math.h>

int64_t retry_delay_ms(const struct retry_settings *retry, int attempts, double chance)
{
    double most = (double)retry->max_backoff_ms;
    double doubled = fmin(ldexp((double)retry->backoff_ms, CLAMP(attempts, 1, 64) - 1), most);

    return (int64_t)fmin(doubled * (0.9 + 0.2 * chance), most);
}
