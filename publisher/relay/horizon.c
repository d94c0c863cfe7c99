#include "relay/horizon.h"

void horizon_init(struct horizon *horizon)
{
    horizon->awaited = g_ptr_array_new_with_free_func(g_free);
    horizon->era = 0;
    horizon_reset(horizon);
}

void horizon_destroy(struct horizon *horizon)
{
    g_ptr_array_unref(horizon->awaited);
}

void horizon_reset(struct horizon *horizon)
{
    horizon->settled = horizon->candidate = HORIZON_UNKNOWN;
    g_ptr_array_set_size(horizon->awaited, 0);
}

static void await(struct horizon *horizon, const char *const *holders, bool only_prepared)
{
    for (; *holders; holders++)
        if (!only_prepared || **holders == HOLDER_PREPARED)
            g_ptr_array_add(horizon->awaited, g_strdup(*holders));
}

void horizon_observe(struct horizon *horizon, int64_t last_value, const char *const *holders)
{
    bool may_have_prepared = false;

    for (guint i = horizon->awaited->len; i-- > 0;) {
        const char *name = horizon->awaited->pdata[i];

        if (!g_strv_contains(holders, name)) {
            may_have_prepared |= *name != HOLDER_PREPARED;
            g_ptr_array_remove_index_fast(horizon->awaited, i);
        }
    }
    /* PREPARE TRANSACTION changes a holder's name without ending it. */
    if (may_have_prepared)
        await(horizon, holders, true);
    if (horizon->awaited->len > 0)
        return;
    horizon->settled = *holders ? horizon->candidate : last_value;
    horizon->candidate = last_value;
    await(horizon, holders, false);
}
