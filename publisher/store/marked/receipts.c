#include "store/marked/receipts.h"

#include "store/marked/batches.h"
#include "store/marked/branches.h"
#include "store/marked/versions.h"

#include <string.h>

/* Leaves in `sent` those that still need a receipt. */
static bool try_receipts(struct marked *self, GPtrArray *sent, struct error *err)
{
    g_auto(db_params) params = {0};
    g_auto(batch_answer) answer = {0};
    GString *partitions = bind_int_array(&params, "topic_partitions");
    GString *offsets = bind_int_array(&params, "offsets");
    g_autoptr(GPtrArray) sorted = batches_bind(&params, sent, true, false);
    guint kept = 0;

    for (guint i = 0; i < sorted->len; i++) {
        array_add_int(partitions, delivery_at(sorted, i)->partition);
        array_add_int(offsets, delivery_at(sorted, i)->offset);
    }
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

/* Duplicates: an event that was set aside gets no receipt, as its copy would stay pending. Nothing is lost: a
 * receipt ends its event, so one of which only some branches were delivered is set aside instead. */
bool receipts_write(struct marked *self, const GPtrArray *deliveries, struct error *err)
{
    g_autoptr(GPtrArray) appended = marked_choose(deliveries, true);
    g_autoptr(GPtrArray) sent = g_ptr_array_new();
    g_autoptr(GPtrArray) partly_sent = g_ptr_array_new();

    g_ptr_array_sort(appended, versions_by_number);
    for (guint i = 0, count; i < appended->len; i += count) {
        struct delivery **siblings = (struct delivery **)appended->pdata + i;

        count = branches_count_siblings(appended, i);
        bool is_whole = branches_are_all(siblings, count) && !siblings[0]->reference.is_dead_letter;

        for (guint j = 0; j < count; j++) {
            siblings[j]->leaves_event_open = j > 0;
            g_ptr_array_add(is_whole ? sent : partly_sent, siblings[j]);
        }
    }
    if (!receipts_set_aside(self, partly_sent, err))
        return false;
    /* Those that are still appended were set aside before, or are no longer ours. */
    for (guint i = 0; i < partly_sent->len; i++)
        if (marked_is_appended(delivery_at(partly_sent, i)))
            marked_forget_version(delivery_at(partly_sent, i));
    while (sent->len > 0)
        if (!try_receipts(self, sent, err))
            return false;
    return true;
}

static void take_copy(const pg_result *row, void *copies)
{
    struct reference copy = marked_read_reference(result_bytes(row, 0, 0));

    g_hash_table_add(copies, g_memdup2(&copy, sizeof copy));
}

bool receipts_set_aside(struct marked *self, const GPtrArray *deliveries, struct error *err)
{
    g_autoptr(GPtrArray) appended = marked_choose(deliveries, true);
    g_autoptr(GHashTable) copies = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_auto(db_params) params = {0};

    marked_bind_events(&params, appended);
    marked_bind_fence_of(&params, appended, false);
    bool done =
        appended->len == 0 || db_stream(self->db, "append_only/set_aside", &params, take_copy, copies, err);

    for (guint i = 0; i < appended->len; i++) {
        struct reference *reference = &delivery_at(appended, i)->reference;
        const struct reference *copy = g_hash_table_lookup(copies, &reference->number);

        if (copy && copy->identity == reference->identity)
            memcpy(reference->version, copy->version, VERSION_SIZE);
    }
    return done;
}
