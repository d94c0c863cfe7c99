/* Leases rows, and marks or deletes them. Both find a row by the version in which it was last seen. */
#include "store/marked/parts.h"

#include <string.h>

enum {
    ORDINAL_SIZE = 4,
    PAGE_NUMBER_SIZE = 4, /* a ctid begins with it */
    SHA256_SIZE = 32,
    FULL_PAGE_ROWS = 3,
    CHUNK_ROWS = SOURCE_MAX_TRANSACTION, /* so that an answer fits a socket's buffer, and the commit waits for
                                            no client */
};

static struct delivery *at(const GPtrArray *deliveries, guint index)
{
    return deliveries->pdata[index];
}

static int by_number(const void *one, const void *other)
{
    int64_t a = (*(struct delivery *const *)one)->reference.number;
    int64_t b = (*(struct delivery *const *)other)->reference.number;

    return (a > b) - (a < b);
}

/* Returns arrays of deliveries, each for one statement. That finds its rows by their numbers, so those must
 * rise. Two are equal only if a row was copied with triggers off; the later one is then refused, and has its
 * turn next. */
static GPtrArray *cut_into_chunks(const GPtrArray *deliveries, GPtrArray *refused)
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

/* The parameters of sql/marked/writable.sql. */
static void bind_writable(db_params *params, const GPtrArray *chunk, bool locks_first, bool durable)
{
    GString *numbers = bind_int_array(params, "numbers");
    GString *tids = bind_tid_array(params, "tids");
    GString *xids = bind_xid_array(params, "xids");

    for (guint i = 0; i < chunk->len; i++) {
        const struct reference *reference = &at(chunk, i)->reference;

        array_add_int(numbers, reference->number);
        array_add_bytes(tids, reference->version, TID_SIZE);
        array_add_bytes(xids, reference->version + TID_SIZE, VERSION_SIZE - TID_SIZE);
    }
    bind_bool(params, "locks_first", locks_first);
    marked_bind_fence_of(params, chunk, durable);
}

/* A write is first tried without locks, as that is cheaper. That may fail, which a transaction cannot afford.
 */
static bool may_try_without_locks(const struct marked *self)
{
    return !connection_in_transaction(db_connection(self->db));
}

static bool gave_up_waiting(const struct error *err)
{
    return strcmp(err->code, "55P03") == 0;
}

/* What a statement has said of a chunk's rows. */
struct answer {
    const GPtrArray *chunk;
    bool *is_named; /* for each row */
    guint versions; /* how many it has given a new version */
};

static void take_answer(const pg_result *result, void *context)
{
    struct answer *answer = context;
    const char *versions = result_bytes(result, 0, 0);

    for (int byte = 0; byte < result_size(result, 0, 0); byte += ORDINAL_SIZE + VERSION_SIZE) {
        int64_t ordinal = result_decode_int(versions + byte, ORDINAL_SIZE);
        struct delivery *delivery = at(answer->chunk, (guint)ABS(ordinal) - 1);

        memcpy(delivery->reference.version, versions + byte + ORDINAL_SIZE, VERSION_SIZE);
        delivery->is_edited |= ordinal < 0;
        answer->is_named[ABS(ordinal) - 1] = true;
        answer->versions++;
    }
    for (int byte = 0; byte < result_size(result, 0, 1); byte += ORDINAL_SIZE)
        answer->is_named[result_decode_int(result_bytes(result, 0, 1) + byte, ORDINAL_SIZE) - 1] = true;
}

static bool is_undone(const char *what, struct error *err)
{
    error_set(err, ERROR_FAILED, "the statement succeeds, but rows refuse to be changed by their %s", what);
    return error_hint(err, "`outbox check` finds a trigger that undoes the publisher's writes");
}

static bool run_lease(struct marked *self, struct answer *answer, const char *transaction, bool locks_first,
                      struct error *err)
{
    g_autofree char *locked_by = g_strconcat(self->settings->publisher.name, "@outbox", NULL);
    g_auto(db_params) params = {0};

    bind_writable(&params, answer->chunk, locks_first, transaction != NULL);
    bind_text(&params, "locked_by", locked_by);
    bind_int(&params, "lease_ms", self->settings->publisher.lease_ms);
    bind_text(&params, "transaction", transaction);
    return db_stream(self->db, "marked/lease", &params, take_answer, answer, err);
}

static bool lease_chunk(struct marked *self, const GPtrArray *chunk, const char *transaction,
                        GPtrArray *refused, struct error *err)
{
    g_autofree bool *is_free = g_new0(bool, chunk->len);
    struct answer answer = {chunk, is_free, 0};

    if (!transaction && may_try_without_locks(self) && !run_lease(self, &answer, NULL, false, err) &&
        !gave_up_waiting(err))
        return false;
    if (answer.versions < chunk->len && !run_lease(self, &answer, transaction, true, err))
        return false;
    for (guint i = 0; i < chunk->len; i++)
        if (!is_free[i])
            g_ptr_array_add(refused, at(chunk, i));
    return !transaction || answer.versions == 0 || answer.versions == chunk->len || is_undone("lease", err);
}

bool marked_lease(struct source *source, const GPtrArray *deliveries, const char *transaction,
                  GPtrArray *refused, struct error *err)
{
    g_autoptr(GPtrArray) chunks = cut_into_chunks(deliveries, refused);

    g_assert(!transaction || chunks->len <= 1);
    if (transaction && refused->len > 0)
        return true;
    for (guint i = 0; i < chunks->len; i++)
        if (!lease_chunk(marked_of(source), chunks->pdata[i], transaction, refused, err))
            return false;
    return true;
}

static void bind_landings(db_params *params, const GPtrArray *chunk)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    GString *destinations = bind_text_array(params, "destinations");
    GString *places = bind_int_array(params, "places");
    GString *partitions = bind_int_array(params, "topic_partitions");
    GString *offsets = bind_int_array(params, "offsets");

    for (guint i = 0; i < chunk->len; i++) {
        const struct delivery *delivery = at(chunk, i);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(known, delivery->destination));

        if (!place) {
            place = g_hash_table_size(known) + 1;
            g_hash_table_insert(known, (void *)delivery->destination, GUINT_TO_POINTER(place));
            array_add_text(destinations, delivery->destination);
        }
        array_add_int(places, place);
        array_add_int(partitions, delivery->partition);
        array_add_int(offsets, delivery->offset);
    }
}

static void bind_full_pages(db_params *params, const GPtrArray *chunk)
{
    GString *pages = bind_tid_array(params, "full_pages");
    char page[TID_SIZE] = {0};
    int run = 0;

    for (guint i = 0; i < chunk->len; i++) {
        const char *version = at(chunk, i)->reference.version;

        run = memcmp(page, version, PAGE_NUMBER_SIZE) == 0 ? run + 1 : 1;
        memcpy(page, version, PAGE_NUMBER_SIZE);
        if (run == FULL_PAGE_ROWS)
            array_add_bytes(pages, page, sizeof page);
    }
}

enum finishing {
    FINISH_WITHOUT_LOCKS,
    FINISH_WITH_LOCKS,
    FINISH_EDITED, /* the others are for rows that were not edited */
};

/* Adds how many rows it has finished to `written`. */
static bool finish(struct marked *self, const GPtrArray *rows, enum finishing how, guint *written,
                   struct error *err)
{
    bool edited = how == FINISH_EDITED;
    bool deletes = self->settings->retention.processed_ms == 0;
    g_autoptr(GPtrArray) chosen = g_ptr_array_sized_new(rows->len);
    g_auto(db_params) params = {0};

    for (guint i = 0; i < rows->len; i++)
        if (at(rows, i)->is_edited == edited)
            g_ptr_array_add(chosen, at(rows, i));
    if (chosen->len == 0 || *written == rows->len)
        return true;
    bind_writable(&params, chosen, how != FINISH_WITHOUT_LOCKS, false);
    if (!edited && !deletes) {
        bind_landings(&params, chosen);
        bind_full_pages(&params, chosen);
    }
    g_autoptr(pg_result) counts = db_query(self->db,
                                           edited    ? "marked/send_again"
                                           : deletes ? "marked/delete"
                                                     : "marked/mark",
                                           &params, err);

    if (!counts)
        return false;
    *written += (guint)result_int(counts, 0, 1);
    return result_int(counts, 0, 1) >= result_int(counts, 0, 0) || is_undone("mark", err);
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

/* Leaves in `rows` those that are still to be marked, with their present versions. */
static bool relocate(struct marked *self, GPtrArray *rows, struct error *err)
{
    g_autofree bool *is_found = g_new0(bool, rows->len);
    g_auto(db_params) params = {0};
    GString *digests = bind_bytes(&params, "digests");
    guint kept = 0;

    for (guint i = 0; i < rows->len; i++)
        add_digest(digests, &at(rows, i)->event);
    marked_bind_events(&params, rows);
    marked_bind_fence_of(&params, rows, false);
    if (!db_stream(self->db, "marked/relocate", &params, take_answer, &(struct answer){rows, is_found, 0},
                   err))
        return false;
    for (guint i = 0; i < rows->len; i++)
        if (is_found[i])
            rows->pdata[kept++] = rows->pdata[i];
    g_ptr_array_set_size(rows, (int)kept);
    return true;
}

/* Nothing is lost: a row is marked or deleted only in a version whose content is what was acknowledged. If
 * some are no longer in the version last seen, they are looked up, and tried once more. What is left then is
 * locked. */
static bool mark_chunk(struct marked *self, GPtrArray *rows, GPtrArray *refused, struct error *err)
{
    for (int pass = 0; pass < 2 && rows->len > 0; pass++) {
        guint written = 0;

        if (pass == 0 && may_try_without_locks(self) &&
            !finish(self, rows, FINISH_WITHOUT_LOCKS, &written, err) && !gave_up_waiting(err))
            return false;
        if (!finish(self, rows, FINISH_WITH_LOCKS, &written, err) ||
            !finish(self, rows, FINISH_EDITED, &written, err))
            return false;
        g_assert(written <= rows->len);
        if (written == rows->len)
            return true;
        if (!relocate(self, rows, err))
            return false;
    }
    g_ptr_array_extend(refused, rows, NULL, NULL);
    return true;
}

/* Entries go after the marks. One that a crash leaves behind names a finished row, and is removed when it is
 * due. */
static bool forget_entries(struct marked *self, const GPtrArray *deliveries, GPtrArray *refused,
                           struct error *err)
{
    g_autoptr(GPtrArray) finished = g_ptr_array_new();
    g_auto(db_params) params = {0};

    for (guint i = 0; i < deliveries->len; i++)
        if (at(deliveries, i)->has_entry && !g_ptr_array_find(refused, at(deliveries, i), NULL))
            g_ptr_array_add(finished, at(deliveries, i));
    if (finished->len == 0)
        return true;
    marked_bind_events(&params, finished);
    marked_bind_fence_of(&params, finished, false);
    return db_execute(self->db, "waiting/forget", &params, err);
}

bool marked_mark(struct source *source, const GPtrArray *deliveries, GPtrArray *refused, struct error *err)
{
    g_autoptr(GPtrArray) chunks = cut_into_chunks(deliveries, refused);

    for (guint i = 0; i < chunks->len; i++)
        if (!mark_chunk(marked_of(source), chunks->pdata[i], refused, err))
            return false;
    return forget_entries(marked_of(source), deliveries, refused, err);
}
