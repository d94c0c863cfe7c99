/* Leases events by writing to their rows, or else by the batch. */
#include "store/marked/batches.h"
#include "store/marked/versions.h"

#define DIVISION_BY_ZERO "22012" /* by which sql/marked/lease.sql undoes itself */

static void bind_lease(db_params *params, const struct settings *settings, const char *transaction)
{
    g_autofree char *locked_by = g_strconcat(settings->publisher.name, "@outbox", NULL);

    bind_copy(params, "locked_by", locked_by);
    bind_int(params, "lease_ms", settings->publisher.lease_ms);
    bind_text(params, "transaction", transaction);
}

static bool run_lease(struct marked *self, struct answer *answer, const char *transaction, bool locks_first,
                      struct error *err)
{
    g_auto(db_params) params = {0};

    versions_bind_writable(&params, answer->chunk, locks_first, transaction != NULL);
    bind_lease(&params, self->settings, transaction);
    return db_stream(self->db, "marked/lease", &params, versions_take_answer, answer, err);
}

static bool stamp_rows(struct marked *self, const GPtrArray *chunk, const char *transaction,
                       GPtrArray *refused, struct error *err)
{
    /* Exactly once: a transaction that an earlier owner stored with a batch would count before the row's. */
    if (transaction && !batches_release(self, chunk, err))
        return false;
    g_autofree bool *is_free = g_new0(bool, chunk->len);
    struct answer answer = {chunk, is_free, 0};

    if (versions_may_try_without_locks(self) && !run_lease(self, &answer, transaction, false, err) &&
        !error_is_locked_out(err) && strcmp(err->code, DIVISION_BY_ZERO) != 0)
        return false;
    if (answer.versions < chunk->len && !run_lease(self, &answer, transaction, true, err))
        return false;
    for (guint i = 0; i < chunk->len; i++)
        if (!is_free[i])
            g_ptr_array_add(refused, delivery_at(chunk, i));
    return !transaction || answer.versions == 0 || answer.versions == chunk->len ||
           versions_undone("lease", err);
}

/* Unless it has leased them all, it moves those that are in the way from `chunk` to `refused`. */
static bool try_batch(struct marked *self, GPtrArray *chunk, const char *transaction, GPtrArray *refused,
                      struct error *err)
{
    g_autoptr(GPtrArray) in_rows = marked_choose(chunk, false);
    g_autoptr(GPtrArray) rows = versions_one_for_each_row(in_rows);
    g_auto(db_params) params = {0};
    g_auto(batch_answer) answer = {0};

    versions_bind(&params, rows);
    bind_lease(&params, self->settings, transaction);
    g_ptr_array_unref(batches_bind(&params, chunk, false, transaction != NULL));
    if (!batches_write(self, "batches/lease", &params, chunk, &answer, err))
        return false;
    guint ordinal = 0;
    guint kept = 0;

    for (guint i = 0; !answer.is_written && i < chunk->len; i++) {
        ordinal += ordinal < rows->len && rows->pdata[ordinal] == chunk->pdata[i];
        bool is_row = ordinal > 0 && versions_by_number(&rows->pdata[ordinal - 1], &chunk->pdata[i]) == 0;
        bool is_free = is_row ? g_hash_table_contains(answer.named, GUINT_TO_POINTER(ordinal))
                              : marked_is_appended(delivery_at(chunk, i));

        if (is_free)
            chunk->pdata[kept++] = chunk->pdata[i];
        else
            g_ptr_array_add(refused, chunk->pdata[i]);
    }
    /* With none in the way, a partition's lease has ended. */
    if (kept == chunk->len)
        g_ptr_array_extend(refused, chunk, NULL, NULL);
    g_ptr_array_set_size(chunk, kept == chunk->len ? 0 : (int)kept);
    return true;
}

static bool lease_batch(struct marked *self, GPtrArray *chunk, const char *transaction, GPtrArray *refused,
                        struct error *err)
{
    do
        if (!try_batch(self, chunk, transaction, refused, err))
            return false;
    while (chunk->len > 0 && !transaction);
    return true;
}

static bool has_branches(const GPtrArray *deliveries)
{
    for (guint i = 0; i < deliveries->len; i++)
        if (delivery_at(deliveries, i)->reference.is_branch)
            return true;
    return false;
}

/* A row has room for one lease, so branches are leased beside it. */
static bool try_lease(struct marked *self, const GPtrArray *deliveries, const char *transaction,
                      GPtrArray *refused, struct error *err)
{
    g_autoptr(GPtrArray) chunks = versions_cut_into_chunks(deliveries, refused);
    bool is_append_only;

    g_assert(!transaction || chunks->len <= 1);
    if (transaction && refused->len > 0)
        return true;
    if (!db_is_append_only(self->db, &is_append_only, err))
        return false;
    bool stamps = settings_stamp_rows(self->settings) && !is_append_only && !has_branches(deliveries);

    for (guint i = 0; i < chunks->len; i++)
        if (!(stamps ? stamp_rows(self, chunks->pdata[i], transaction, refused, err)
                     : lease_batch(self, chunks->pdata[i], transaction, refused, err)))
            return false;
    return true;
}

/* A branch is not refused only because another of its event has written to the row. */
bool marked_lease(struct source *source, const GPtrArray *deliveries, const char *transaction,
                  GPtrArray *refused, struct error *err)
{
    struct marked *self = marked_of(source);

    if (!try_lease(self, deliveries, transaction, refused, err))
        return false;
    if (!has_branches(refused))
        return true;
    g_autoptr(GPtrArray) found = g_ptr_array_copy(refused, NULL, NULL);
    guint kept = 0;
    guint unchanged = 0;

    if (!versions_relocate(self, found, true, err))
        return false;
    for (guint i = 0, next = 0; i < refused->len; i++) {
        struct delivery *delivery = refused->pdata[i];
        bool is_found = next < found->len && found->pdata[next] == delivery;

        next += is_found;
        if (is_found && delivery->reference.is_branch && !delivery->is_edited)
            found->pdata[unchanged++] = delivery;
        else
            refused->pdata[kept++] = delivery;
    }
    g_ptr_array_set_size(refused, (int)kept);
    g_ptr_array_set_size(found, (int)unchanged);
    if (transaction)
        return kept > 0 || try_lease(self, deliveries, transaction, refused, err);
    return try_lease(self, found, NULL, refused, err);
}
