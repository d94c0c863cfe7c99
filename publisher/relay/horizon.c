#include "relay/horizon.h"

#include <string.h>

void horizon_finder_init(struct horizon_finder *finder)
{
    finder->awaited = g_array_new(FALSE, FALSE, sizeof(struct holder));
    horizon_finder_reset(finder);
}

void horizon_finder_destroy(struct horizon_finder *finder)
{
    g_array_unref(finder->awaited);
}

void horizon_finder_reset(struct horizon_finder *finder)
{
    finder->horizon = (struct horizon){.number = HORIZON_UNKNOWN};
    finder->next_number = HORIZON_UNKNOWN;
    g_array_set_size(finder->awaited, 0);
}

static const struct holder *holder_at(const GArray *holders, guint index)
{
    return &g_array_index(holders, struct holder, index);
}

static bool has_name(const GArray *holders, const char *name)
{
    for (guint i = 0; i < holders->len; i++)
        if (strcmp(holder_at(holders, i)->name, name) == 0)
            return true;
    return false;
}

/* Keeps those that are still holders. One that is gone may have become any of the prepared ones. */
static void update_awaited(struct horizon_finder *finder, const GArray *holders)
{
    g_autoptr(GArray) before = g_array_copy(finder->awaited);
    bool may_have_prepared = false;

    for (guint i = 0; i < before->len; i++)
        may_have_prepared |=
            !holder_at(before, i)->is_prepared && !has_name(holders, holder_at(before, i)->name);
    g_array_set_size(finder->awaited, 0);
    for (guint i = 0; i < holders->len; i++) {
        const struct holder *holder = holder_at(holders, i);

        if (has_name(before, holder->name) || (may_have_prepared && holder->is_prepared))
            g_array_append_vals(finder->awaited, holder, 1);
    }
}

static void forget_ended(struct horizon *horizon, const GArray *holders)
{
    for (int i = horizon->long_count - 1; i >= 0; i--) {
        bool is_open = false;

        /* A holder whose id was not seen may be this one. */
        for (guint j = 0; j < holders->len; j++)
            is_open |= holder_at(holders, j)->id == horizon->long_ids[i] || holder_at(holders, j)->id == 0;
        if (!is_open)
            horizon->long_ids[i] = horizon->long_ids[--horizon->long_count];
    }
}

static bool only_long_ones_are_awaited(const struct horizon_finder *finder, int64_t now_ms)
{
    for (guint i = 0; i < finder->awaited->len; i++)
        if (holder_at(finder->awaited, i)->id == 0 || now_ms - finder->next_ms < HORIZON_LONG_MS)
            return false;
    return finder->awaited->len <= HORIZON_MAX_LONG;
}

/* Nothing is lost: the horizon reaches a number only when each transaction that may have drawn it has ended,
 * or is named in the horizon. Age alone never settles a number. */
void horizon_observe(struct horizon_finder *finder, int64_t last_number, const GArray *holders,
                     int64_t now_ms)
{
    struct horizon *horizon = &finder->horizon;

    forget_ended(horizon, holders);
    update_awaited(finder, holders);
    if (!only_long_ones_are_awaited(finder, now_ms))
        return;
    /* The holders of `next_number` have ended, or are recorded below. With no holder now, the newest number
     * is safe too. */
    *horizon = (struct horizon){.number = holders->len > 0 ? finder->next_number : last_number};
    for (guint i = 0; i < finder->awaited->len; i++)
        horizon->long_ids[horizon->long_count++] = holder_at(finder->awaited, i)->id;

    finder->next_number = last_number;
    finder->next_ms = now_ms;
    g_array_append_vals(g_array_set_size(finder->awaited, 0), holders->data, holders->len);
}

bool horizon_equal(const struct horizon *one, const struct horizon *other)
{
    return one->number == other->number && one->long_count == other->long_count &&
           memcmp(one->long_ids, other->long_ids, (size_t)one->long_count * sizeof *one->long_ids) == 0;
}
