/* Gets one token for SASL OAUTHBEARER, from kafka.token_command or kafka.token_file. Any thread. */
#pragma once

#include "base/settings.h"

#include <stdatomic.h>

struct token {
    char *text;
    int64_t expires_ms; /* since 1970 */
    int64_t renew_ms;   /* how long until the next one should be got */
};

/* Uses the command, or else the file. On success the caller frees the token's text with g_free. */
MUST_CHECK bool token_get(char *const *command, const char *file, const atomic_bool *is_cancelled,
                          struct token *token, struct error *err);
