/* Reads a consumer group's progress, without joining the group. Any thread. */
#pragma once

#include "base/settings.h"

/* The group's committed offset, once no open transaction can change it; negative if there is none.
 * It waits some seconds at most. */
MUST_CHECK bool group_read_offset(const struct settings *settings, const char *group, const char *topic,
                                  int32_t partition, int64_t *offset, struct error *err);
