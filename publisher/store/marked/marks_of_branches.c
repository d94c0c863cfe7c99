/* Marks branches and dead letters, in their rows' outbox_deliveries. */
#include "store/marked/marks.h"

#include "store/marked/batches.h"
#include "store/marked/branches.h"
#include "store/marked/versions.h"

struct patching {
    struct answer answer;
    GPtrArray *processed;
};

static void take_patched(const pg_result *result, void *context)
{
    struct patching *patching = context;

    versions_take_answer(result, &patching->answer);
    for (int byte = 0; byte < result_size(result, 0, 1); byte += ORDINAL_SIZE) {
        struct delivery *row =
            delivery_at(patching->answer.chunk,
                        (guint)result_decode_int(result_bytes(result, 0, 1) + byte, ORDINAL_SIZE) - 1);

        row->leaves_event_open = false;
        g_ptr_array_add(patching->processed, row);
    }
}

static bool may_have_transaction(const struct marked *self, const struct delivery *delivery)
{
    return delivery->transaction || self->settings->publisher.delivery == DELIVERY_EXACTLY_ONCE;
}

/* Returns the rows that are processed now. It leaves in `chunk` the deliveries whose rows it could not write.
 */
static GPtrArray *patch_rows(struct marked *self, GPtrArray *chunk, bool locks_first, struct error *err)
{
    g_autoptr(GPtrArray) rows = versions_one_for_each_row(chunk);
    g_autoptr(GString) patches = g_string_new(NULL);
    g_auto(db_params) params = {0};

    for (guint i = 0, count; i < chunk->len; i += count) {
        count = branches_count_siblings(chunk, i);
        branches_append_patch(g_string_append_c(patches, i ? ',' : '['), (struct delivery **)chunk->pdata + i,
                              count);
    }
    bind_text(&params, "patches", g_string_append_c(patches, ']')->str);
    versions_bind_writable(&params, rows, locks_first, false);
    marks_bind_landings(&params, rows);
    g_autofree bool *is_written = g_new0(bool, rows->len);
    g_autoptr(GPtrArray) processed = g_ptr_array_new();
    struct patching patching = {{rows, is_written, 0}, processed};
    g_autoptr(GPtrArray) spent = g_ptr_array_new();
    guint kept = 0;

    if (!db_stream(self->db, "deliveries/mark", &params, take_patched, &patching, err))
        return !locks_first && error_is_locked_out(err) ? g_steal_pointer(&processed) : NULL;
    for (guint i = 0, row = 0; i < chunk->len; i++) {
        row += row + 1 < rows->len && rows->pdata[row + 1] == chunk->pdata[i];
        if (!is_written[row])
            chunk->pdata[kept++] = chunk->pdata[i];
        else if (delivery_at(rows, row)->leaves_event_open && may_have_transaction(self, chunk->pdata[i]))
            g_ptr_array_add(spent, chunk->pdata[i]);
    }
    g_ptr_array_set_size(chunk, (int)kept);

    /* Exactly once: a branch that is replayed while others wait keeps its number, and must not count as
     * committed. */
    return batches_release(self, spent, err) ? g_steal_pointer(&processed) : NULL;
}

/* Moves from `deliveries` to `edited` those that are. */
static void take_edited(GPtrArray *deliveries, GPtrArray *edited)
{
    for (guint i = deliveries->len; i-- > 0;)
        if (delivery_at(deliveries, i)->is_edited)
            g_ptr_array_insert(edited, 0, g_ptr_array_remove_index(deliveries, i));
}

/* Leaves in `deliveries` those that it could not mark. A row that cannot be deleted now is left to the
 * janitor. */
static bool try_branches(struct marked *self, GPtrArray *deliveries, bool locks_first, struct error *err)
{
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    g_autoptr(GPtrArray) chunks = versions_cut_into_chunks(deliveries, left);

    for (guint i = 0; i < chunks->len; i++) {
        g_autoptr(GPtrArray) processed = patch_rows(self, chunks->pdata[i], locks_first, err);

        if (!processed)
            return false;
        g_ptr_array_sort(processed, versions_by_number);
        if (self->settings->retention.processed_ms == 0 && !marks_try_to_delete(self, processed, err))
            return false;
        g_ptr_array_extend(left, chunks->pdata[i], NULL, NULL);
    }
    g_ptr_array_extend(g_ptr_array_remove_range(deliveries, 0, deliveries->len), left, NULL, NULL);
    return true;
}

/* Nothing is lost: a branch is marked only in a version of its row whose content is what was acknowledged. If
 * some are no longer in the version last seen, as after another branch's mark, they are looked up, and tried
 * again. The first try is without locks, as that is cheaper. */
bool marks_note_branches(struct marked *self, GPtrArray *deliveries, GPtrArray *edited, GPtrArray *refused,
                         struct error *err)
{
    for (guint i = 0; i < deliveries->len; i++)
        delivery_at(deliveries, i)->leaves_event_open = true;
    for (int pass = 0; pass < 3 && deliveries->len > 0; pass++) {
        take_edited(deliveries, edited);
        if (!try_branches(self, deliveries, pass > 0, err) ||
            (deliveries->len > 0 && !versions_relocate(self, deliveries, false, err)))
            return false;
    }
    g_ptr_array_extend(refused, deliveries, NULL, NULL);
    return true;
}
