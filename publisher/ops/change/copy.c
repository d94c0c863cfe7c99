/* `replay --to`: sends copies of events from this process, and leaves their rows alone. */
#include "ops/change/parts.h"

#include "base/reason.h"
#include "ops/members.h"
#include "relay/route.h"
#include "relay/topic.h"

enum {
    GROUP_BYTES = 8 << 20 /* of events in memory at once, unless one is larger */
};

bool copy_check(const struct settings *settings, const char *to, struct error *err)
{
    if (route_of_url(settings, to))
        return true;
    if (!topic_is_legal(to)) {
        error_set(err, ERROR_USAGE, "--to is neither a legal topic nor the name of an HTTP route");
        return error_hint(err, "for a URL, give the configuration a route with that url, and name the route");
    }
    if (settings->kafka.brokers)
        return true;
    error_set(err, ERROR_USAGE, "no HTTP route has the name \"%s\", and kafka.brokers is not set", to);
    return error_hint(err, "give the route's name, or the brokers that have the topic");
}

/* Counts those that are not sent. It ends with one that cannot be. */
static GPtrArray *make_copies(const struct work *work, const GPtrArray *originals)
{
    GPtrArray *copies = g_ptr_array_new_with_free_func(delivery_free);

    for (guint i = 0; i < originals->len; i++) {
        const struct original *original = originals->pdata[i];

        if (original->obstacle || work->record->dry_run) {
            tally_event(work, original->event.id, original->obstacle ?: "changed", original->status);
            continue;
        }
        struct delivery *copy = copier_make(work->copier, original);

        g_ptr_array_add(copies, copy);
        if (!copy->encoded)
            break;
    }
    return copies;
}

/* Only what the destination has acknowledged is counted and recorded. */
static bool record_copies(const struct work *work, const GPtrArray *copies, struct error *err)
{
    g_autoptr(GPtrArray) ids = g_ptr_array_new();

    for (guint i = 0; i < copies->len; i++) {
        const struct delivery *copy = copies->pdata[i];

        if (copy->verdict == VERDICT_DELIVERED) {
            g_ptr_array_add(ids, (void *)copy->event.id);
            tally_event(work, copy->event.id, "changed", NULL);
        } else if (copy->attempts > 0 && copy->verdict != VERDICT_REJECTED && copy->status == 0) {
            member_add(work->result, "uncertain", 1);
        }
    }
    g_ptr_array_add(ids, NULL);
    return ids->len == 1 || changes_record_copies(work->db, work->record, work->change->to,
                                                  (const char *const *)ids->pdata, err);
}

static bool copy_group(const struct work *work, const char *const *ids, struct error *err)
{
    g_autoptr(GPtrArray) originals =
        copies_read(work->db, work->settings, ids, &work->scope, !work->record->dry_run, err);

    if (!originals)
        return false;
    g_autoptr(GPtrArray) copies = make_copies(work, originals);
    const struct delivery *stop = sender_send(work->sender, copies);

    if (stop) {
        g_autofree char *reason = reason_without_response(stop->reason);
        g_autofree char *valid = g_utf8_make_valid(reason, -1);

        json_object_set_new(work->result, "stopped",
                            json_pack("{s:s, s:s}", "id", stop->event.id, "reason", valid));
    }
    return record_copies(work, copies, err);
}

bool copy_chunk(const struct work *work, const char **ids, struct error *err)
{
    if (work->record->dry_run)
        return copy_group(work, ids, err);
    g_autoptr(GArray) sizes = copies_weigh(work->db, work->settings, ids, err);

    for (guint first = 0, end = 0; sizes && first < sizes->len && !member_is_set(work->result, "stopped");
         first = end) {
        for (int64_t bytes = 0; end < sizes->len && bytes < GROUP_BYTES; end++)
            bytes += g_array_index(sizes, int64_t, end);
        const char *next = ids[end];

        ids[end] = NULL;
        if (!copy_group(work, ids + first, err))
            return false;
        ids[end] = next;
    }
    return sizes != NULL;
}
