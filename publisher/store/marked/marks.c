/* Marks or deletes the rows of events that were delivered. */
#include "store/marked/marks.h"
#include "store/marked/branches.h"
#include "store/marked/receipts.h"
#include "store/marked/versions.h"

#include <string.h>

enum {
    PAGE_NUMBER_SIZE = 4, /* a ctid begins with it */
    FULL_PAGE_ROWS = 3,
};

void marks_bind_landings(db_params *params, const GPtrArray *chunk)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    GString *destinations = bind_text_array(params, "destinations");
    GString *places = bind_int_array(params, "places");
    GString *partitions = bind_int_array(params, "topic_partitions");
    GString *offsets = bind_int_array(params, "offsets");

    for (guint i = 0; i < chunk->len; i++) {
        const struct delivery *delivery = delivery_at(chunk, i);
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

static void bind_full_pages(db_params *params, const GPtrArray *chunk, bool were_stamped)
{
    GString *pages = bind_tid_array(params, "full_pages");
    char page[TID_SIZE] = {0};
    int run = 0;

    for (guint i = 0; were_stamped && i < chunk->len; i++) {
        const char *version = delivery_at(chunk, i)->reference.version;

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
        if (delivery_at(rows, i)->is_edited == edited)
            g_ptr_array_add(chosen, delivery_at(rows, i));
    if (chosen->len == 0 || *written == rows->len)
        return true;
    versions_bind_writable(&params, chosen, how != FINISH_WITHOUT_LOCKS, false);
    if (!edited && !deletes) {
        marks_bind_landings(&params, chosen);
        bind_full_pages(&params, chosen, settings_stamp_rows(self->settings));
    }
    g_autoptr(pg_result) counts = db_query(self->db,
                                           edited    ? "marked/send_again"
                                           : deletes ? "marked/delete"
                                                     : "marked/mark",
                                           &params, err);

    if (!counts)
        return false;
    *written += (guint)result_int(counts, 0, 1);
    return result_int(counts, 0, 1) >= result_int(counts, 0, 0) || versions_undone("mark", err);
}

bool marks_try_to_delete(struct marked *self, const GPtrArray *rows, struct error *err)
{
    return finish(self, rows, FINISH_WITH_LOCKS, &(guint){0}, err);
}

/* Nothing is lost: a row is marked or deleted only in a version whose content is what was acknowledged. If
 * some are no longer in the version last seen, they are looked up, and tried once more. What is left then is
 * locked. */
static bool mark_chunk(struct marked *self, GPtrArray *rows, GPtrArray *refused, struct error *err)
{
    for (int pass = 0; pass < 2 && rows->len > 0; pass++) {
        guint written = 0;

        if (pass == 0 && versions_may_try_without_locks(self) &&
            !finish(self, rows, FINISH_WITHOUT_LOCKS, &written, err) && !error_is_locked_out(err))
            return false;
        if (!finish(self, rows, FINISH_WITH_LOCKS, &written, err) ||
            !finish(self, rows, FINISH_EDITED, &written, err))
            return false;
        g_assert(written <= rows->len);
        if (written == rows->len)
            return true;
        if (!versions_relocate(self, rows, false, err))
            return false;
    }
    g_ptr_array_extend(refused, rows, NULL, NULL);
    return true;
}

/* Entries go after the marks. One that a crash leaves behind names a finished row, and is removed when it is
 * due. That of a dead letter is left to its notice, to be listed. */
static bool forget_entries(struct marked *self, const GPtrArray *deliveries, GPtrArray *refused,
                           struct error *err)
{
    g_autoptr(GPtrArray) finished = g_ptr_array_new();
    g_auto(db_params) params = {0};

    for (guint i = 0; i < deliveries->len; i++)
        if (delivery_at(deliveries, i)->has_entry &&
            (!delivery_at(deliveries, i)->reference.is_dead_letter ||
             delivery_at(deliveries, i)->is_edited) &&
            !g_ptr_array_find(refused, delivery_at(deliveries, i), NULL))
            g_ptr_array_add(finished, delivery_at(deliveries, i));
    if (finished->len == 0)
        return true;
    marked_bind_events(&params, finished);
    marked_bind_fence_of(&params, finished, false);
    return db_execute(self->db, "waiting/forget", &params, err);
}

bool marked_mark(struct source *source, const GPtrArray *deliveries, GPtrArray *refused, struct error *err)
{
    if (!receipts_write(marked_of(source), deliveries, err))
        return false;
    g_autoptr(GPtrArray) rows = g_ptr_array_sized_new(deliveries->len);
    g_autoptr(GPtrArray) branches = g_ptr_array_new();

    for (guint i = 0; i < deliveries->len; i++)
        if (!marked_is_appended(delivery_at(deliveries, i)))
            g_ptr_array_add(branches_are_noted(delivery_at(deliveries, i)) ? branches : rows,
                            deliveries->pdata[i]);
    if (!marks_note_branches(marked_of(source), branches, rows, refused, err))
        return false;
    g_autoptr(GPtrArray) chunks = versions_cut_into_chunks(rows, refused);

    for (guint i = 0; i < chunks->len; i++) {
        g_autoptr(GPtrArray) chunk = versions_one_for_each_row(chunks->pdata[i]);

        if (!mark_chunk(marked_of(source), chunk, refused, err))
            return false;
    }
    return forget_entries(marked_of(source), deliveries, refused, err);
}
