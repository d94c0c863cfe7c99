#include "store/marked/receipts.h"

#include "store/marked/batches.h"

#include <string.h>

/* The names of destinations are shared, so their addresses tell them apart. */
static int by_destination(const void *one, const void *other)
{
    const struct delivery *a = *(struct delivery *const *)one;
    const struct delivery *b = *(struct delivery *const *)other;

    if (a->destination != b->destination)
        return (uintptr_t)a->destination < (uintptr_t)b->destination ? -1 : 1;
    return (a->reference.number > b->reference.number) - (a->reference.number < b->reference.number);
}

/* Leaves in `sent` those that still need a receipt. */
static bool try_receipts(struct marked *self, GPtrArray *sent, struct error *err)
{
    g_auto(db_params) params = {0};
    g_auto(batch_answer) answer = {0};
    GString *partitions = bind_int_array(&params, "topic_partitions");
    GString *offsets = bind_int_array(&params, "offsets");
    guint kept = 0;

    for (guint i = 0; i < sent->len; i++) {
        array_add_int(partitions, delivery_at(sent, i)->partition);
        array_add_int(offsets, delivery_at(sent, i)->offset);
    }
    batches_bind(&params, sent, true, false);
    if (!batches_write(self, "append_only/mark", &params, sent, &answer, err))
        return false;
    for (guint i = 0; !answer.is_written && i < sent->len; i++)
        if (marked_is_appended(delivery_at(sent, i)) &&
            g_hash_table_contains(answer.named, GINT_TO_POINTER(delivery_at(sent, i)->lease->partition)))
            sent->pdata[kept++] = sent->pdata[i];
    g_assert(kept < sent->len);
    g_ptr_array_set_size(sent, (int)kept);
    return true;
}

/* Duplicates: an event that was set aside gets no receipt, as its copy would stay pending. */
bool receipts_write(struct marked *self, const GPtrArray *deliveries, struct error *err)
{
    g_autoptr(GPtrArray) sent = marked_choose(deliveries, true);

    g_ptr_array_sort(sent, by_destination);
    while (sent->len > 0)
        if (!try_receipts(self, sent, err))
            return false;
    return true;
}

static void take_copy(const pg_result *row, void *by_number)
{
    struct reference copy = marked_read_reference(result_bytes(row, 0, 0));
    struct delivery *delivery = g_hash_table_lookup(by_number, &copy.number);

    if (delivery && delivery->reference.identity == copy.identity)
        memcpy(delivery->reference.version, copy.version, VERSION_SIZE);
}

bool receipts_set_aside(struct marked *self, const GPtrArray *deliveries, struct error *err)
{
    g_autoptr(GPtrArray) appended = marked_choose(deliveries, true);
    g_autoptr(GHashTable) by_number = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_auto(db_params) params = {0};

    for (guint i = 0; i < appended->len; i++)
        g_hash_table_insert(by_number, &delivery_at(appended, i)->reference.number, appended->pdata[i]);
    marked_bind_events(&params, appended);
    marked_bind_fence_of(&params, appended, false);
    return appended->len == 0 ||
           db_stream(self->db, "append_only/set_aside", &params, take_copy, by_number, err);
}
