/* Mends a migrated table that has lost a trigger or an index, or was replaced by a copy. */
#include "store/migrate/migration.h"

static bool rebuild_layout(struct migration *migration, const char *sequence, struct error *err)
{
    g_free(migration->table->sequence);
    migration->table->sequence = g_strdup(sequence);
    layout_free(migration->layout);
    migration->layout = layout_new(migration->table, migration->settings, err);
    return migration->layout != NULL;
}

bool migration_recognise_copy(struct migration *migration, struct error *err)
{
    g_autoptr(pg_result) copy = migration_query(migration, "{include:migrate/is_copy}", err);

    if (!copy || !result_bool(copy, 0, 0))
        return copy != NULL;
    migration->is_copy = true;
    if (!rebuild_layout(migration, NULL, err))
        return false;
    g_autoptr(pg_result) name = migration_query(migration, "{include:migrate/sequence_name}", err);
    return name && rebuild_layout(migration, result_text(name, 0, 0), err);
}

/* No instance publishes a copy until it has its triggers, and those come last. So the rows are numbered
 * undisturbed, and a migration that is interrupted here finds the copy again. */
bool migration_take_over_copy(const struct migration *migration, struct error *err)
{
    log_warning("table %s was put in the place of the one that was migrated, and is taken over; "
                "events that were not copied into it will not be sent",
                migration->table->shown);
    if (!migration_alter(migration, "{include:migrate/leave_original}", err))
        return false;
    /* One without our columns is adopted like any new table. */
    return !table_column(migration->table, "outbox_seq") ||
           (migration_alter(migration, "{include:migrate/fit_copy}", err) &&
            migration_take_on(migration, err) &&
            migration_alter(migration, "ALTER SEQUENCE {own:seq} MINVALUE 1;", err));
}

bool migration_mend(const struct migration *migration, const char *migrations, struct error *err)
{
    g_autoptr(pg_result) damage = migration_query(migration, "{include:migrate/damage}", err);

    if (!damage || !result_rows(damage))
        return damage != NULL;
    for (int row = 0; row < result_rows(damage); row++)
        log_info("mending: %s", result_text(damage, row, 0));
    if (!migration_build_indexes(migration, migrations, err))
        return false;

    g_autoptr(pg_result) left = migration_query(migration, "{include:migrate/damage}", err);

    /* In one transaction, so that no one meets a function as an early migration had it. */
    if (!left || (result_rows(left) && !migration_alter(migration, migrations, err)))
        return false;

    /* Triggers that are whole still give way while the sequence is missing. */
    return (!result_rows(left) && !migration->is_copy) ||
           migration_transact(migration, "{include:migrate/refile}", err);
}
