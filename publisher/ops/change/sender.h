/* Sends deliveries to one destination, in their order, and waits for them. One thread owns each sender. */
#pragma once

#include "relay/delivery.h"

struct sender;

/* It keeps both pointers, and connects when it first sends. */
struct sender *sender_new(const struct settings *settings, const char *destination);
void sender_free(struct sender *sender);

typedef struct sender owned_sender;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_sender, sender_free)

/* The deliveries have a route, and are encoded or have a verdict already. It counts their `attempts`. Returns
 * NULL when all have arrived, and else the first that has not, with a `reason`; the sender is then of no more
 * use. Later ones of other streams may have arrived. */
const struct delivery *sender_send(struct sender *sender, const GPtrArray *deliveries);
