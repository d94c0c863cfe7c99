/* Standard Webhooks signatures. No I/O; any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether `secret` is base64, with or without `whsec_` before it and padding after it. */
bool signature_secret_is_valid(const char *secret);

/* The value of `webhook-signature`, to be freed with g_free; NULL if the secret is not valid. */
char *signature_make(const char *secret, const char *id, const char *timestamp, const char *body,
                     size_t size);
