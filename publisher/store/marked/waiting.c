/* Writes and reads the waiting table, which schema/005_triggers.sql describes. */
#include "store/marked/parts.h"

#include "base/reason.h"
#include "base/text.h"
#include "relay/route.h"
#include "store/marked/batches.h"
#include "store/marked/branches.h"
#include "store/marked/receipts.h"

#include <string.h>

enum {
    CHORE_ROWS = 2000, /* of all partitions, in one statement */
    LOCKED_MS = 250,
};

static void add_cut_text(GString *array, const char *text)
{
    g_autofree char *cut = text ? text_cut(text, MAX_ERROR_CHARACTERS) : NULL;

    array_add_text(array, cut);
}

static void add_optional(GString *array, bool is_set, int64_t value)
{
    if (is_set)
        array_add_int(array, value);
    else
        array_add_null(array);
}

static void add_patch(GString *array, struct delivery *const *delivery)
{
    g_autoptr(GString) patch =
        (*delivery)->reference.is_branch && (*delivery)->wait.is_charged ? g_string_new(NULL) : NULL;

    if (patch)
        branches_append_patch(patch, delivery, 1);
    array_add_text(array, patch ? patch->str : NULL);
}

static bool ends_lease(const struct delivery *delivery)
{
    return delivery->wait.is_charged || (delivery->may_be_leased && !delivery->wait.stays);
}

static const char *row_action(const struct delivery *delivery)
{
    const struct wait *wait = &delivery->wait;

    if (wait->is_given_up)
        return wait->holds ? "hold" : "fail";
    bool concerns_row = !delivery->reference.is_branch || wait->is_charged || delivery->transaction;

    return ends_lease(delivery) && concerns_row ? "release" : NULL;
}

static bool release_batches(struct marked *self, const GPtrArray *deliveries, struct error *err)
{
    g_autoptr(GPtrArray) leaving = g_ptr_array_new();

    for (guint i = 0; i < deliveries->len; i++)
        if (ends_lease(delivery_at(deliveries, i)))
            g_ptr_array_add(leaving, deliveries->pdata[i]);
    return batches_release(self, leaving, err);
}

/* Nothing is lost: an event gets its entry only once its row is in the marked table, where entries look for
 * it. */
bool marked_park(struct source *source, const GPtrArray *deliveries, struct error *err)
{
    if (!release_batches(marked_of(source), deliveries, err) ||
        !receipts_set_aside(marked_of(source), deliveries, err))
        return false;
    g_auto(db_params) params = {0};
    GString *destinations = bind_text_array(&params, "destinations");
    GString *streams = bind_int_array(&params, "streams");
    GString *deliver_us = bind_int_array(&params, "deliver_us");
    GString *retry_ms = bind_int_array(&params, "retry_ms");
    GString *causes = bind_text_array(&params, "causes");
    GString *actions = bind_text_array(&params, "actions");
    GString *attempts = bind_int_array(&params, "attempts");
    GString *errors = bind_text_array(&params, "errors");
    GString *bound_for = bind_text_array(&params, "bound_for");
    GString *patches = bind_text_array(&params, "patches");

    for (guint i = 0; i < deliveries->len; i++) {
        const struct delivery *delivery = deliveries->pdata[i];
        const struct wait *wait = &delivery->wait;
        g_autofree char *cause = reason_without_response(wait->cause);

        array_add_text(destinations, wait->dead_letter_topic ?: delivery->bound_for);
        array_add_text(bound_for, delivery->bound_for);
        add_patch(patches, (struct delivery **)&deliveries->pdata[i]);
        array_add_int(streams, wait->is_delayed ? 0 : delivery->stream_id);
        array_add_int(deliver_us, delivery->delayed_us);
        add_optional(retry_ms, wait->is_first, wait->retry_ms);
        add_cut_text(causes, cause);
        array_add_text(actions, row_action(delivery));
        add_optional(attempts, wait->is_charged, delivery->attempts);
        add_cut_text(errors, wait->is_charged ? delivery->reason : NULL);
    }
    marked_bind_events(&params, deliveries);
    marked_bind_fence_of(&params, deliveries, false);
    return db_execute(marked_of(source)->db, "waiting/park", &params, err);
}

bool marked_find_waiting(struct source *source, const GPtrArray *deliveries, bool *waits, struct error *err)
{
    g_auto(db_params) params = {0};
    GString *streams = bind_int_array(&params, "streams");

    for (guint i = 0; i < deliveries->len; i++)
        array_add_int(streams, ((const struct delivery *)deliveries->pdata[i])->stream_id);
    marked_bind_events(&params, deliveries);
    g_autoptr(pg_result) found = db_query(marked_of(source)->db, "waiting/find", &params, err);

    for (int row = 0; row < result_rows(found); row++)
        waits[result_int(found, row, 0) - 1] = true;
    return found != NULL;
}

/* What a review has found that it must see to itself. */
struct chores {
    bool has_notices;
    bool has_due_delayed;
};

static void take_finding(struct review *review, struct chores *chores, const pg_result *result, int row)
{
    const char *kind = result_text(result, row, 0);
    int partition = (int)result_int(result, row, 1);
    int64_t due_in_ms = result_int(result, row, 6);

    if (due_in_ms > 0) {
        review->next_ms = MIN(review->next_ms, due_in_ms);
    } else if (strcmp(kind, "first") == 0 || strcmp(kind, "retry") == 0) {
        struct queue queue = {.partition = partition,
                              .destination = g_strdup(result_text(result, row, 2)),
                              .is_retry = strcmp(kind, "retry") == 0,
                              .cause = g_strdup(result_text(result, row, 3)),
                              .numbers = {result_int(result, row, 4), result_int(result, row, 5)}};

        g_array_append_val(review->queues, queue);
    } else if (strcmp(kind, "misrouted") == 0) {
        g_array_append_val(review->misrouted, partition);
    } else if (strcmp(kind, "pause") == 0) {
        g_ptr_array_add(review->pauses, g_strdup(result_text(result, row, 2)));
    } else {
        review->has_streams |= strcmp(kind, "streams") == 0;
        chores->has_notices |= strcmp(kind, "notices") == 0;
        chores->has_due_delayed |= strcmp(kind, "delayed") == 0;
    }
}

static bool list(struct marked *self, const GArray *leases, struct review *review, struct chores *chores,
                 struct error *err)
{
    g_auto(db_params) params = {0};

    marked_bind_fence(&params, leases);
    bind_int(&params, "routes", route_fingerprint(self->settings));
    g_autoptr(pg_result) result = db_query(self->db, "waiting/review", &params, err);

    if (!result)
        return false;
    *chores = (struct chores){0};
    g_array_set_size(review->queues, 0);
    g_array_set_size(review->misrouted, 0);
    g_ptr_array_set_size(review->pauses, 0);
    review->has_streams = false;
    review->next_ms = INT64_MAX;
    for (int row = 0; row < result_rows(result); row++)
        take_finding(review, chores, result, row);
    return true;
}

static bool do_chore(struct marked *self, const char *statement, const GArray *leases, GHashTable *in_memory,
                     int64_t *done, struct error *err)
{
    g_auto(db_params) params = {0};
    GString *numbers = bind_int_array(&params, "in_memory");
    GHashTableIter iterator;
    void *delivery;

    g_hash_table_iter_init(&iterator, in_memory);
    while (g_hash_table_iter_next(&iterator, &delivery, NULL))
        if (!((const struct delivery *)delivery)->reference.is_branch)
            array_add_int(numbers, ((const struct delivery *)delivery)->reference.number);
    marked_bind_fence(&params, leases);
    bind_int(&params, "limit", CHORE_ROWS / leases->len + 1);
    return db_count(self->db, statement, &params, done, err);
}

bool marked_review(struct source *source, const GArray *leases, struct review *review, struct error *err)
{
    struct marked *self = marked_of(source);
    struct chores chores;
    int64_t applied = 0;
    int64_t released = 0;

    if (!list(self, leases, review, &chores, err) ||
        (chores.has_notices &&
         !do_chore(self, "waiting/apply_notices", leases, review->in_memory, &applied, err)) ||
        (chores.has_due_delayed &&
         !do_chore(self, "waiting/release_delayed", leases, review->in_memory, &released, err)) ||
        (applied + released > 0 && !list(self, leases, review, &chores, err)))
        return false;
    review->has_released = released > 0;
    if (chores.has_notices || chores.has_due_delayed)
        review->next_ms = MIN(review->next_ms, applied + released > 0 ? 0 : LOCKED_MS);
    return true;
}

struct scanning {
    GArray *events;
    int64_t cut_stream; /* the last one that had more entries than it gave */
};

static void take_entry(const pg_result *result, void *context)
{
    struct scanning *scanning = context;
    GArray *events = scanning->events;
    struct reference *previous =
        events->len > 0 ? &g_array_index(events, struct reference, events->len - 1) : NULL;
    int64_t stream = result_int(result, 0, 0);

    if (previous && previous->stream == stream)
        previous->is_last = false;
    if (result_is_null(result, 0, 1))
        scanning->cut_stream = stream;
    if (stream == scanning->cut_stream)
        return;
    struct reference reference = marked_read_reference(result_bytes(result, 0, 1));

    reference.stream = stream;
    reference.is_last = true;
    reference.is_branch = result_bool(result, 0, 2);
    reference.is_dead_letter = result_bool(result, 0, 3);
    g_array_append_val(events, reference);
}

bool marked_scan_waiting(struct source *source, const GArray *leases, const GArray *queues,
                         const GArray *busy_streams, GArray *events, struct error *err)
{
    g_auto(db_params) params = {0};
    GString *partitions = bind_int_array(&params, "partitions");
    GString *destinations = bind_text_array(&params, "destinations");
    GString *orders = bind_text_array(&params, "orders");
    GString *froms = bind_int_array(&params, "froms");
    GString *limits = bind_int_array(&params, "limits");
    GString *stream_limits = bind_int_array(&params, "stream_limits");
    GString *busy = bind_int_array(&params, "busy_streams");

    for (guint i = 0; i < queues->len; i++) {
        const struct queue *queue = &g_array_index(queues, struct queue, i);

        array_add_int(partitions, queue->partition);
        array_add_text(destinations, queue->destination);
        array_add_text(orders, queue->is_retry ? "retries" : queue->newest_first ? "newest" : "oldest");
        array_add_int(froms, queue->from);
        array_add_int(limits, queue->limit);
        array_add_int(stream_limits, queue->stream_limit);
    }
    for (guint i = 0; i < busy_streams->len; i++)
        array_add_int(busy, g_array_index(busy_streams, int64_t, i));
    marked_bind_fence(&params, leases);
    return db_stream(marked_of(source)->db, "waiting/scan", &params, take_entry,
                     &(struct scanning){events, 0}, err);
}

bool marked_explain(struct source *source, const GArray *leases, const struct queue *queue, const char *cause,
                    struct error *err)
{
    g_autofree char *text = text_cut(cause, MAX_ERROR_CHARACTERS);
    g_auto(db_params) params = {0};

    marked_bind_fence(&params, leases);
    bind_int(&params, "partition", queue->partition);
    bind_text(&params, "destination", queue->destination);
    bind_bool(&params, "is_retry", queue->is_retry);
    bind_text(&params, "cause", text);
    return db_execute(marked_of(source)->db, "waiting/explain", &params, err);
}
