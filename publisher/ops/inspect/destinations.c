#include "ops/inspect/destinations.h"

#include "ops/members.h"
#include "relay/topic.h"
#include "store/operator/deliveries.h"

#include <math.h>

/* An instance counts only so many destinations by name. */
#define RATE_OF_OTHERS ""

enum {
    SHOWN_WAITING = 20
};

/* The texts and the pause are the report's. Counts have fractions where they come from a sample. */
struct share {
    char *name;
    double backlog;
    double held;
    double failed;
    double age_seconds; /* negative if nothing is due */
    double rate;        /* negative if it is not known */
    bool waits;         /* it has a stream that waits, and is not held */
    const char *since;
    const char *cause;
    const char *failed_since;
    const char *error;
    const json_t *pause;
};

static void share_free(void *share)
{
    g_free(((struct share *)share)->name);
    g_free(share);
}

static struct share *share_of(GHashTable *shares, const char *name)
{
    struct share *share = g_hash_table_lookup(shares, name);

    if (!share) {
        share = g_memdup2(&(struct share){.name = g_strdup(name), .age_seconds = -1}, sizeof *share);
        g_hash_table_insert(shares, share->name, share);
    }
    return share;
}

static void note_age(struct share *share, const json_t *row)
{
    if (member_is_set(row, "age"))
        share->age_seconds = MAX(share->age_seconds, member_number(row, "age"));
}

static void note_failure(struct share *share, const json_t *row)
{
    const char *since = member_text(row, "failed_since");

    if (since && (!share->failed_since || strcmp(since, share->failed_since) < 0))
        share->failed_since = since;
    share->error = share->error ?: member_text(row, "error");
}

static void add_placed(GHashTable *shares, const json_t *row)
{
    struct share *share = share_of(shares, member_text_or(row, "destination", ""));

    share->backlog = member_number(row, "backlog");
    share->held = member_number(row, "held");
    share->failed = member_number(row, "failed");
    share->waits = member_bool(row, "waits");
    share->since = member_text(row, "since");
    share->cause = member_text(row, "cause");
    note_age(share, row);
    note_failure(share, row);
}

static void add_unplaced(GHashTable *shares, struct router *router, const json_t *row)
{
    json_auto_t *deliveries = deliveries_of(router, row);

    for (size_t i = 0; i < json_array_size(deliveries); i++) {
        const json_t *delivery = json_array_get(deliveries, i);
        struct share *share = share_of(shares, member_text(delivery, "destination"));

        if (member_is(delivery, "status", "pending")) {
            share->backlog += member_number(row, "events");
            note_age(share, row);
        } else if (member_is(delivery, "status", "failed")) {
            share->failed += member_number(row, "events");
            note_failure(share, row);
        }
    }
}

static void add_rates(GHashTable *shares, json_t *instance)
{
    const char *name;
    json_t *rate;

    json_object_foreach(json_object_get(instance, "rates"), name, rate)
    {
        share_of(shares, name)->rate += json_number_value(rate);
    }
    json_object_del(instance, "rates");
}

/* Returns the pause of everything, if there is one. */
static const json_t *gather(GHashTable *shares, const json_t *status, const struct settings *settings)
{
    g_autoptr(event_router) router = router_new(settings);
    const json_t *of_all = NULL;
    size_t i;
    json_t *row;

    json_array_foreach(json_object_get(status, "placed"), i, row) add_placed(shares, row);
    json_array_foreach(json_object_get(status, "unplaced"), i, row) add_unplaced(shares, router, row);
    json_array_foreach(json_object_get(status, "instances"), i, row) add_rates(shares, row);
    json_array_foreach(json_object_get(status, "pauses"), i, row)
    {
        if (member_is_set(row, "destination"))
            share_of(shares, member_text(row, "destination"))->pause = row;
        else
            of_all = row;
    }
    /* An event fails there if the route that would drop it cannot read its headers. */
    if (share_of(shares, ROUTE_DROPPED)->failed == 0)
        g_hash_table_remove(shares, ROUTE_DROPPED);
    return of_all;
}

static int worst_first(const void *left, const void *right)
{
    const struct share *a = *(struct share *const *)left;
    const struct share *b = *(struct share *const *)right;
    const double differences[] = {(b->failed > 0) - (a->failed > 0), b->age_seconds - a->age_seconds,
                                  b->failed - a->failed, b->rate - a->rate};

    for (size_t i = 0; i < G_N_ELEMENTS(differences); i++)
        if (differences[i] != 0)
            return differences[i] < 0 ? -1 : 1;
    return strcmp(a->name, b->name);
}

static int longest_waiting_first(const void *left, const void *right)
{
    const struct share *a = *(struct share *const *)left;
    const struct share *b = *(struct share *const *)right;

    return g_strcmp0(a->since, b->since) ?: strcmp(a->name, b->name);
}

static json_t *describe(const struct share *share, const struct settings *settings)
{
    const char *cause = g_strcmp0(share->cause, "paused") == 0 ? NULL : share->cause;

    return json_pack("{s:s, s:I, s:I, s:I, s:o?, s:o?, s:s?, s:s?, s:s?, s:s?, s:s?, s:b, s:O?, s:b}",
                     "destination", share->name, "backlog", llround(share->backlog), "held",
                     llround(share->held), "failed", llround(share->failed), "oldest_age_seconds",
                     share->age_seconds < 0 ? NULL : json_real(share->age_seconds), "rate",
                     share->rate < 0 ? NULL : json_real(share->rate), "last_error", cause ?: share->error,
                     "waits_for", cause, "waiting_since", share->waits ? share->since : NULL, "failure",
                     share->error, "failed_since", share->failed_since, "paused", share->pause != NULL,
                     "pause", share->pause, "valid_name",
                     topic_is_legal(share->name) || route_of_url(settings, share->name));
}

static json_t *list_waiting(GPtrArray *sorted)
{
    json_t *waiting = json_array();

    g_ptr_array_sort(sorted, longest_waiting_first);
    for (guint i = 0; i < sorted->len && json_array_size(waiting) < SHOWN_WAITING; i++) {
        const struct share *share = sorted->pdata[i];
        json_int_t events = llround(share->backlog - share->held);

        if (share->waits && events > 0)
            json_array_append_new(waiting,
                                  json_pack("{s:s, s:s?, s:s?, s:I}", "destination", share->name, "since",
                                            share->since, "cause", share->cause, "events", events));
    }
    return waiting;
}

void destinations_add(json_t *status, const struct settings *settings)
{
    g_autoptr(GHashTable) shares = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, share_free);
    const json_t *pause_of_all = gather(shares, status, settings);
    bool has_nameless_rate = share_of(shares, RATE_OF_OTHERS)->rate > 0;
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    json_t *destinations = json_array();
    GHashTableIter each;
    struct share *share;

    share_of(shares, RATE_OF_OTHERS)->rate = 0;
    for (g_hash_table_iter_init(&each, shares); g_hash_table_iter_next(&each, NULL, (void **)&share);) {
        if (share->backlog > 0 || share->failed > 0 || share->rate > 0 || share->pause || share->waits)
            g_ptr_array_add(sorted, share);
        share->pause = share->pause ?: pause_of_all;
        if (has_nameless_rate && share->rate == 0 && !share->pause)
            share->rate = -1;
    }
    g_ptr_array_sort(sorted, worst_first);
    for (guint i = 0; i < sorted->len; i++)
        json_array_append_new(destinations, describe(sorted->pdata[i], settings));
    json_object_set_new(status, "waiting", list_waiting(sorted));
    json_object_set_new(status, "destinations", destinations);
    json_object_set_new(status, "destination_count", json_integer(sorted->len));
    json_object_del(status, "placed");
    json_object_del(status, "unplaced");
}
