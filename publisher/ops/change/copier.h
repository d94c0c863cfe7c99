/* Makes the deliveries that carry copies of events to one destination. One thread owns each copier. */
#pragma once

#include "relay/delivery.h"
#include "store/operator/copies.h"

struct copier;

/* It keeps both pointers. */
struct copier *copier_new(const struct settings *settings, const char *destination);
void copier_free(struct copier *copier);

typedef struct copier owned_copier;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_copier, copier_free)

/* The copy points into the original. It is encoded, or else rejected. It may wait for the registry. */
struct delivery *copier_make(struct copier *copier, const struct original *original);
