/* Finds the questions that `outbox init` left in the file, and tells which are open. Only main's thread. */
#pragma once

#include "config/loading.h"

#include <libconfig.h>

GArray *questions_new(void);
void questions_read(struct config *config, const char *text, const config_setting_t *root);

/* Once all settings are read, these warn of each open question, and fail with the first. */
void questions_warn(struct config *config);
MUST_CHECK bool questions_check(const struct config *config, struct error *err);
