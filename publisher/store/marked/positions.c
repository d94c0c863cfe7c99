/* Loads and stores partitions' positions, and fits a partition's entries to the routes. */
#include "store/marked/parts.h"

#include "relay/route.h"
#include "store/table/layout.h"

enum {
    CHUNK_HOLDS = 2000,
    CHUNK_ENTRIES = 20000,
};

static void bind_lease(db_params *params, const struct lease *lease)
{
    array_add_int(bind_int_array(params, "tokens"), lease->token);
    bind_bool(params, "durable", false);
    bind_int(params, "partition", lease->partition);
}

struct holds {
    GArray *references;
    GPtrArray *branches;
};

static void take_hold(const pg_result *result, void *context)
{
    struct holds *holds = context;
    struct reference reference = marked_read_reference(result_bytes(result, 0, 1));

    reference.stream = result_int(result, 0, 0);
    reference.is_branch = result_size(result, 0, 2) > 0;
    g_array_append_val(holds->references, reference);
    g_ptr_array_add(holds->branches, g_strdup(result_text(result, 0, 2)));
}

static bool move_holds(struct marked *self, const struct lease *lease, const GPtrArray *holds,
                       const GPtrArray *branches, struct error *err)
{
    g_autoptr(GPtrArray) moved = g_ptr_array_new();
    g_autoptr(event_router) router = router_new(self->settings);
    g_auto(db_params) params = {0};
    GString *destinations = bind_text_array(&params, "destinations");
    GString *streams = bind_int_array(&params, "streams");

    for (guint i = 0; i < holds->len; i++) {
        struct delivery *hold = holds->pdata[i];
        bool follows_sibling =
            moved->len > 0 && delivery_at(moved, moved->len - 1)->reference.number == hold->reference.number;

        hold->reference.partition = lease->partition;
        const char *name =
            follows_sibling ? NULL : delivery_new_destination(hold, router_route(router, &hold->event));

        if (!name)
            continue;
        hold->bound_for = branches->pdata[i];
        g_ptr_array_add(moved, hold);
        array_add_text(destinations, name);
        array_add_int(streams, route_stream(lease->partition, name, &hold->event));
    }
    marked_bind_events(&params, moved);
    bind_lease(&params, lease);
    return moved->len == 0 || db_execute(self->db, "waiting/move_holds", &params, err);
}

/* Order: a failed event goes on holding its stream, whichever that is under the new routes. */
static bool reroute_holds(struct marked *self, const struct lease *lease, struct error *err)
{
    g_autofree char *branch = g_strdup("");

    for (int64_t after = INT64_MIN;;) {
        g_autoptr(GArray) references = g_array_new(FALSE, FALSE, sizeof(struct reference));
        g_autoptr(GPtrArray) branches = g_ptr_array_new_with_free_func(g_free);
        g_autoptr(GPtrArray) holds = g_ptr_array_new_with_free_func(delivery_free);
        g_auto(db_params) params = {0};

        bind_lease(&params, lease);
        bind_int(&params, "after", after);
        bind_copy(&params, "branch", branch);
        bind_int(&params, "limit", CHUNK_HOLDS);
        if (!db_stream(self->db, "waiting/holds", &params, take_hold, &(struct holds){references, branches},
                       err))
            return false;
        if (references->len == 0)
            return true;
        struct batch batch = {CHUNK_HOLDS, self->settings->publisher.max_in_flight_bytes, holds, 0};

        if (!marked_fetch(self, references, &batch, false, err) ||
            !marked_read_branches(&self->source, holds, err) ||
            !move_holds(self, lease, holds, branches, err))
            return false;
        if (holds->len == 0)
            continue;
        after = g_array_index(references, struct reference, holds->len - 1).number;
        g_free(branch);
        branch = g_strdup(branches->pdata[holds->len - 1]);
    }
}

static bool unpark(struct marked *self, const struct lease *lease, struct error *err)
{
    g_auto(db_params) params = {0};
    int64_t removed = 1;

    bind_lease(&params, lease);
    bind_int(&params, "routes", route_fingerprint(self->settings));
    bind_int(&params, "limit", CHUNK_ENTRIES);
    while (removed > 0)
        if (!db_count(self->db, "waiting/unpark", &params, &removed, err))
            return false;
    return true;
}

static bool load(struct marked *self, const struct lease *lease, GArray *unread, bool *fits,
                 struct error *err)
{
    g_autoptr(GArray) ranges = ranges_new();
    g_auto(db_params) params = {0};

    bind_lease(&params, lease);
    g_autoptr(pg_result) result = db_query(self->db, "marked/position", &params, err);

    if (result_rows(result) == 0)
        return result && error_set(err, ERROR_FAILED, "partition %d has no row in the partitions table",
                                   lease->partition);
    for (int row = 0; row < result_rows(result); row++)
        ranges_append(ranges, result_int(result, row, 0), result_int(result, row, 1));
    ranges_add(unread, ranges);
    if (!result_is_null(result, 0, 3))
        self->noted = MAX(self->noted, (result_int(result, 0, 3) + 1) * (1 << LAYOUT_BUCKET_BITS));
    *fits = result_int(result, 0, 2) == route_fingerprint(self->settings);
    return true;
}

bool marked_open_partition(struct source *source, const struct lease *lease, bool reroute, GArray *unread,
                           struct error *err)
{
    struct marked *self = marked_of(source);
    bool fits = false;

    if (!load(self, lease, unread, &fits, err))
        return false;
    return (fits && !reroute) || (reroute_holds(self, lease, err) && unpark(self, lease, err) &&
                                  load(self, lease, unread, &fits, err));
}

bool marked_store_position(struct source *source, const GArray *leases, const GArray *unread,
                           struct error *err)
{
    const struct range *rest = range_at(unread, unread->len - 1);
    g_auto(db_params) params = {0};
    GString *firsts = bind_int_array(&params, "firsts");
    GString *lasts = bind_int_array(&params, "lasts");

    g_assert(rest->last == INT64_MAX);
    for (const struct range *gap = range_at(unread, 0); gap < rest; gap++) {
        array_add_int(firsts, gap->first);
        array_add_int(lasts, gap->last);
    }
    bind_int(&params, "watermark", rest->first - 1);
    marked_bind_fence(&params, leases);
    return db_execute(marked_of(source)->db, "marked/store_position", &params, err);
}
