#include "store/marked/versions.h"

#include <string.h>

enum {
    CHUNK_ROWS = SOURCE_MAX_TRANSACTION /* so that an answer fits a socket's buffer, and the commit waits for
                                           no client */
};

static int by_number(const void *one, const void *other)
{
    int64_t a = (*(struct delivery *const *)one)->reference.number;
    int64_t b = (*(struct delivery *const *)other)->reference.number;

    return (a > b) - (a < b);
}

/* Returns arrays of deliveries, each for one statement. That finds its rows by their numbers, so those must
 * rise. Two are equal only if a row was copied with triggers off; the later one is then refused, and has its
 * turn next. */
GPtrArray *versions_cut_into_chunks(const GPtrArray *deliveries, GPtrArray *refused)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    GPtrArray *chunks = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    GPtrArray *chunk = NULL;

    g_ptr_array_extend(sorted, (GPtrArray *)deliveries, NULL, NULL);
    g_ptr_array_sort(sorted, by_number);
    for (guint i = 0; i < sorted->len; i++) {
        bool is_twin = i > 0 && by_number(&sorted->pdata[i - 1], &sorted->pdata[i]) == 0;

        if (!is_twin && (!chunk || chunk->len == CHUNK_ROWS))
            g_ptr_array_add(chunks, chunk = g_ptr_array_new());
        g_ptr_array_add(is_twin ? refused : chunk, sorted->pdata[i]);
    }
    return chunks;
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

bool versions_undone(const char *what, struct error *err)
{
    error_set(err, ERROR_FAILED, "the statement succeeds, but rows refuse to be changed by their %s", what);
    return error_hint(err, "`outbox check` finds a trigger that undoes the publisher's writes");
}
