#include "store/marked/batches.h"

#include "store/marked/branches.h"
#include "store/table/layout.h"

#include <string.h>

static int64_t bucket_of(const struct delivery *delivery)
{
    return delivery->reference.number >> LAYOUT_BUCKET_BITS;
}

/* As {event_hash}. It is stored, so it must never change. */
static int64_t hash_of(const struct delivery *delivery)
{
    return delivery->reference.number ^ delivery->reference.identity;
}

static uintptr_t group_of(const struct delivery *delivery, bool by_destination)
{
    return by_destination                  ? (uintptr_t)delivery->destination
           : delivery->reference.is_branch ? (uintptr_t)delivery->bound_for
                                           : 0;
}

/* The names of destinations are shared, so their addresses tell them apart. */
static int by_group(const void *one, const void *other, void *by_destination)
{
    const struct delivery *a = *(struct delivery *const *)one;
    const struct delivery *b = *(struct delivery *const *)other;

    if (group_of(a, by_destination) != group_of(b, by_destination))
        return group_of(a, by_destination) < group_of(b, by_destination) ? -1 : 1;
    return (a->reference.number > b->reference.number) - (a->reference.number < b->reference.number);
}

static bool share_run(const struct delivery *a, const struct delivery *b, bool by_destination)
{
    return bucket_of(a) == bucket_of(b) && group_of(a, by_destination) == group_of(b, by_destination) &&
           a->reference.is_branch == b->reference.is_branch && a->schema_id == b->schema_id;
}

GPtrArray *batches_bind(db_params *params, const GPtrArray *deliveries, bool by_destination, bool durable)
{
    GPtrArray *sorted = g_ptr_array_sized_new(deliveries->len);
    GString *events = bind_int_array(params, "events");
    GString *buckets = bind_int_array(params, "buckets");
    GString *firsts = bind_int_array(params, "firsts");
    GString *lasts = bind_int_array(params, "lasts");
    GString *destinations = bind_text_array(params, "destinations");
    GString *branches = bind_text_array(params, "branches");
    GString *schema_ids = bind_int_array(params, "schema_ids");

    g_ptr_array_extend(sorted, (GPtrArray *)deliveries, NULL, NULL);
    g_ptr_array_sort_with_data(sorted, by_group, GINT_TO_POINTER(by_destination));
    for (guint i = 0, first = 0; i < sorted->len; i++) {
        const struct delivery *delivery = delivery_at(sorted, i);

        array_add_int(events, hash_of(delivery));
        if (i + 1 < sorted->len && share_run(delivery, delivery_at(sorted, i + 1), by_destination))
            continue;
        array_add_int(buckets, bucket_of(delivery));
        array_add_int(firsts, first + 1);
        array_add_int(lasts, i + 1);
        array_add_text(destinations, delivery->destination);
        array_add_text(branches, delivery->reference.is_branch ? delivery->bound_for : NULL);
        array_add_int(schema_ids, delivery->schema_id);
        first = i + 1;
    }
    marked_bind_fence_of(params, deliveries, durable);
    return sorted;
}

struct answering {
    const GPtrArray *deliveries;
    batch_answer *answer;
};

static void take_answer(const pg_result *row, void *context)
{
    const struct answering *answering = context;
    g_autoptr(GHashTable) set_aside = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);

    answering->answer->is_written = result_bool(row, 0, 0);
    for (struct element event = {0}; result_next_element(row, 1, &event);)
        g_hash_table_add(set_aside,
                         g_memdup2(&(int64_t){result_decode_int(event.bytes, event.size)}, sizeof(int64_t)));
    for (guint i = 0; g_hash_table_size(set_aside) > 0 && i < answering->deliveries->len; i++) {
        struct delivery *delivery = delivery_at(answering->deliveries, i);

        if (g_hash_table_contains(set_aside, &(int64_t){hash_of(delivery)}))
            marked_forget_version(delivery);
    }
    for (struct element named = {0}; result_next_element(row, 2, &named);)
        g_hash_table_add(answering->answer->named,
                         GINT_TO_POINTER((int)result_decode_int(named.bytes, named.size)));
}

static void bind_turn(db_params *params, struct marked *self)
{
    bind_int(params, "writer", self->writer);
    bind_int(params, "turn", ++self->turn);
}

/* `noted` rises first, as a statement that fails may still have had its effect. */
bool batches_write(struct marked *self, const char *statement, db_params *params, const GPtrArray *deliveries,
                   batch_answer *answer, struct error *err)
{
    GString *appended = bind_int_array(params, "appended");

    for (guint i = 0; i < deliveries->len; i++) {
        self->noted = MAX(self->noted, delivery_at(deliveries, i)->reference.number);
        if (marked_is_appended(delivery_at(deliveries, i)))
            array_add_int(appended, hash_of(delivery_at(deliveries, i)));
    }
    bind_turn(params, self);
    answer->named = g_hash_table_new(NULL, NULL);
    return db_stream(self->db, statement, params, take_answer, &(struct answering){deliveries, answer}, err);
}

bool batches_release(struct marked *self, const GPtrArray *deliveries, struct error *err)
{
    g_autoptr(GPtrArray) noted = g_ptr_array_new();
    g_auto(db_params) params = {0};
    GString *schema_ids = bind_int_array(&params, "schema_ids");

    for (guint i = 0; i < deliveries->len; i++) {
        if (delivery_at(deliveries, i)->reference.number > self->noted)
            continue;
        g_ptr_array_add(noted, deliveries->pdata[i]);
        array_add_int(schema_ids, branches_schema_of(delivery_at(deliveries, i)));
    }
    bind_turn(&params, self);
    marked_bind_events(&params, noted);
    marked_bind_fence_of(&params, noted, false);
    return noted->len == 0 || db_execute(self->db, "batches/release", &params, err);
}
