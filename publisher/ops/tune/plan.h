/* What `outbox tune` is to measure. */
#pragma once

#include "base/settings.h"

struct tune_pair {
    int workers;
    int batch_size;
};

struct tune_plan {
    const struct settings *settings;
    const GArray *pairs; /* of struct tune_pair, the least demanding first */
    int64_t events;
    int64_t keys;
    int64_t payload_bytes;
    void (*progress)(const char *line);
};
