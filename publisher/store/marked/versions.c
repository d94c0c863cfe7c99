#include "store/marked/versions.h"

#include <string.h>

enum {
    SHA256_SIZE = 32,
    CHUNK_ROWS = SOURCE_MAX_TRANSACTION /* so that an answer fits a socket's buffer, and the commit waits for
                                           no client */
};

int versions_by_number(const void *one, const void *other)
{
    int64_t a = (*(struct delivery *const *)one)->reference.number;
    int64_t b = (*(struct delivery *const *)other)->reference.number;

    return (a > b) - (a < b);
}

static bool share_row(const struct delivery *a, const struct delivery *b)
{
    return a->reference.is_branch && b->reference.is_branch &&
           a->reference.identity == b->reference.identity &&
           memcmp(a->reference.version, b->reference.version, VERSION_SIZE) == 0;
}

/* Returns arrays of deliveries, each for one statement. That finds its rows by their numbers, so those must
 * rise, but for branches of one row. Two others are equal only if a row was copied with triggers off, or was
 * seen in two versions; the later one is then refused, and has its turn next. */
GPtrArray *versions_cut_into_chunks(const GPtrArray *deliveries, GPtrArray *refused)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    GPtrArray *chunks = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    GPtrArray *chunk = NULL;

    g_ptr_array_extend(sorted, (GPtrArray *)deliveries, NULL, NULL);
    g_ptr_array_sort(sorted, versions_by_number);
    for (guint i = 0; i < sorted->len; i++) {
        bool is_twin = i > 0 && versions_by_number(&sorted->pdata[i - 1], &sorted->pdata[i]) == 0;

        if (!is_twin && (!chunk || chunk->len >= CHUNK_ROWS))
            g_ptr_array_add(chunks, chunk = g_ptr_array_new());
        bool fits = !is_twin || share_row(delivery_at(chunk, chunk->len - 1), sorted->pdata[i]);

        g_ptr_array_add(fits ? chunk : refused, sorted->pdata[i]);
    }
    return chunks;
}

GPtrArray *versions_one_for_each_row(const GPtrArray *chunk)
{
    GPtrArray *rows = g_ptr_array_sized_new(chunk->len);

    for (guint i = 0; i < chunk->len; i++)
        if (i == 0 || versions_by_number(&chunk->pdata[i - 1], &chunk->pdata[i]) != 0)
            g_ptr_array_add(rows, chunk->pdata[i]);
    return rows;
}

void versions_bind(db_params *params, const GPtrArray *chunk)
{
    GString *numbers = bind_int_array(params, "numbers");
    GString *tids = bind_tid_array(params, "tids");
    GString *xids = bind_xid_array(params, "xids");

    for (guint i = 0; i < chunk->len; i++) {
        const struct reference *reference = &delivery_at(chunk, i)->reference;

        array_add_int(numbers, reference->number);
        array_add_bytes(tids, reference->version, TID_SIZE);
        array_add_bytes(xids, reference->version + TID_SIZE, VERSION_SIZE - TID_SIZE);
    }
}

void versions_bind_writable(db_params *params, const GPtrArray *chunk, bool locks_first, bool durable)
{
    versions_bind(params, chunk);
    bind_bool(params, "locks_first", locks_first);
    marked_bind_fence_of(params, chunk, durable);
}

/* A write is first tried without locks, as that is cheaper. That may fail, which a transaction cannot afford.
 */
bool versions_may_try_without_locks(const struct marked *self)
{
    return !connection_in_transaction(db_connection(self->db));
}

void versions_take_answer(const pg_result *result, void *context)
{
    struct answer *answer = context;
    const char *versions = result_bytes(result, 0, 0);

    for (int byte = 0; byte < result_size(result, 0, 0); byte += ORDINAL_SIZE + VERSION_SIZE) {
        int64_t ordinal = result_decode_int(versions + byte, ORDINAL_SIZE);
        struct delivery *delivery = delivery_at(answer->chunk, (guint)ABS(ordinal) - 1);

        memcpy(delivery->reference.version, versions + byte + ORDINAL_SIZE, VERSION_SIZE);
        delivery->is_edited |= ordinal < 0;
        answer->is_named[ABS(ordinal) - 1] = true;
        answer->versions++;
    }
    for (int byte = 0; byte < result_size(result, 0, 1); byte += ORDINAL_SIZE)
        answer->is_named[result_decode_int(result_bytes(result, 0, 1) + byte, ORDINAL_SIZE) - 1] = true;
}

/* As sql/marked/relocate.sql computes it from the row. */
static void add_digest(GString *digests, const struct event *event)
{
    const char *const texts[] = {event->event_type, event->topic, event->key, event->headers};
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[SHA256_SIZE];
    gsize size = sizeof digest;

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_checksum_update(checksum, (const guchar *)(texts[i] ? texts[i] : ""), -1);
        g_checksum_update(checksum, (const guchar *)"\n", 1);
    }
    if (event->value) {
        g_checksum_update(checksum, (const guchar *)"=", 1);
        g_checksum_update(checksum, (const guchar *)event->value, (gssize)event->value_size);
    }
    g_checksum_get_digest(checksum, digest, &size);
    g_string_append_len(digests, (const char *)digest, sizeof digest);
}

bool versions_relocate(struct marked *self, GPtrArray *rows, bool only_pending, struct error *err)
{
    g_autofree bool *is_found = g_new0(bool, rows->len);
    g_auto(db_params) params = {0};
    GString *digests = bind_bytes(&params, "digests");
    guint kept = 0;

    for (guint i = 0; i < rows->len; i++)
        add_digest(digests, &delivery_at(rows, i)->event);
    bind_bool(&params, "only_pending", only_pending);
    marked_bind_events(&params, rows);
    marked_bind_fence_of(&params, rows, false);
    if (!db_stream(self->db, "marked/relocate", &params, versions_take_answer,
                   &(struct answer){rows, is_found, 0}, err))
        return false;
    for (guint i = 0; i < rows->len; i++)
        if (is_found[i])
            rows->pdata[kept++] = rows->pdata[i];
    g_ptr_array_set_size(rows, (int)kept);
    return true;
}

bool versions_undone(const char *what, struct error *err)
{
    error_set(err, ERROR_FAILED, "the statement succeeds, but rows refuse to be changed by their %s", what);
    return error_hint(err, "`outbox check` finds a trigger that undoes the publisher's writes");
}
