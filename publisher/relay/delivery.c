#include "relay/delivery.h"

#include "relay/route.h"

#include <string.h>

void delivery_free(void *pointer)
{
    struct delivery *delivery = pointer;

    if (!delivery)
        return;
    if (delivery->whole && --delivery->whole->sharers == 0)
        delivery_free(delivery->whole);
    g_clear_pointer(&delivery->branches, g_array_unref);
    g_free(delivery->encoded);
    g_free(delivery->reason);
    g_free(delivery);
}

static void branch_clear(void *pointer)
{
    struct branch *branch = pointer;

    g_free(branch->destination);
    g_free(branch->error);
    g_free(branch->transaction);
}

void delivery_expect_branches(struct delivery *whole)
{
    if (whole->branches)
        return;
    whole->branches = g_array_new(FALSE, FALSE, sizeof(struct branch));
    g_array_set_clear_func(whole->branches, branch_clear);
}

struct branch *delivery_branch(struct delivery *whole, const char *destination)
{
    delivery_expect_branches(whole);
    for (guint i = 0; i < whole->branches->len; i++)
        if (strcmp(branch_at(whole->branches, i)->destination, destination) == 0)
            return branch_at(whole->branches, i);
    g_array_append_vals(whole->branches, &(struct branch){.destination = g_strdup(destination)}, 1);
    return branch_at(whole->branches, whole->branches->len - 1);
}

const char *delivery_new_destination(struct delivery *event, const GArray *targets)
{
    const struct reference *reference = &event->reference;

    for (guint i = 0; i < targets->len; i++)
        if (route_stream(reference->partition, target_at(targets, i)->destination, &event->event) ==
            reference->stream)
            return NULL;
    delivery_expect_branches(event);
    for (guint i = 0, known = event->branches->len; i < targets->len; i++) {
        const struct branch *branch = delivery_branch(event, target_at(targets, i)->destination);

        if (!reference->is_branch || branch == branch_at(event->branches, known))
            return target_at(targets, i)->destination;
    }
    return NULL;
}
