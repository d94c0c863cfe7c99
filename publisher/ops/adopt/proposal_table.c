/* Finds the outbox among a database's tables. */
#include "ops/adopt/study.h"

#include "ops/adopt/vocabulary.h"
#include "store/adopt/discover.h"

bool find_outbox(struct db *db, char **name, GString *lookalikes, struct error *err)
{
    g_auto(GStrv) payloads = vocabulary_names(ROLE_PAYLOAD);
    g_auto(GStrv) shapes = relay_shapes();
    g_autoptr(GArray) tables = discover_tables(db, payloads, shapes, err);
    g_autoptr(GString) outboxes = g_string_new(NULL);
    int best = 1;
    int count = 0;

    if (!tables)
        return false;
    for (unsigned i = 0; i < tables->len; i++)
        best = MAX(best, g_array_index(tables, struct candidate, i).rank);
    for (unsigned i = 0; i < tables->len; i++) {
        const struct candidate *table = &g_array_index(tables, struct candidate, i);

        study_list(table->rank == best ? outboxes : lookalikes, table->name);
        count += table->rank == best;
    }
    if (count > 1) {
        error_set(err, ERROR_FAILED, "several tables may be the outbox: %s", outboxes->str);
        return error_hint(err, "name one with --table; each outbox has its own configuration");
    }
    *name = count ? g_strdup(outboxes->str) : NULL;
    return true;
}
