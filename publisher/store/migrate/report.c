/* Says what adopting a table will mean, before anything is changed. */
#include "store/migrate/migration.h"

#include "base/event.h"

/* The status may be read from columns that migrate has yet to add. */
static void define_absent_columns(const struct migration *migration)
{
    static const char *const added[] = {"outbox_status", "outbox_processed_at"};
    g_autoptr(GString) absent = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(added); i++)
        if (!table_column(migration->table, added[i]))
            g_string_append_printf(absent, ", NULL::integer AS %s", added[i]);
    layout_define(migration->layout, "absent_columns", absent->str);
}

static bool report_rows(const struct migration *migration, struct error *err)
{
    define_absent_columns(migration);
    g_autoptr(pg_result) counts = migration_query(migration, "{include:migrate/count}", err);

    if (counts)
        log_info("the rows of %s will count as: %s sent, %s pending, %s failed, %s cancelled; "
                 "only the pending ones will be published",
                 migration->table->shown, result_text(counts, 0, EVENT_PROCESSED),
                 result_text(counts, 0, EVENT_PENDING), result_text(counts, 0, EVENT_FAILED),
                 result_text(counts, 0, EVENT_CANCELLED));
    return counts != NULL;
}

bool migration_report(const struct migration *migration, struct error *err)
{
    if (migration->table->exists && !report_rows(migration, err))
        return false;
    g_autoptr(pg_result) touched = migration_query(migration, "{include:migrate/touches}", err);

    for (int row = 0; touched && row < result_rows(touched); row++)
        log_warning("%s", result_text(touched, row, 0));
    return touched != NULL;
}
