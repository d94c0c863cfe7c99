#include "store/migrate/scratch.h"

#include "base/embedded.h"
#include "store/migrate/migrate.h"
#include "store/query.h"
#include "store/table/table.h"

#include <string.h>

enum {
    TIMEOUT_MS = 30000
};

struct scratch {
    struct database_settings settings;
    char *schema;
    char *name;
    bool real_is_append_only;
    struct db *db;
};

struct scratch *scratch_new(const struct database_settings *real, const char *name, struct error *err)
{
    struct db *db = db_new(real, "tune", DB_PLANS_FREE);
    g_autoptr(owned_table) table = table_describe(db_connection(db), "database.table", real->table, err);

    db_free(db);
    if (!table)
        return NULL;
    struct scratch *scratch = g_new0(struct scratch, 1);
    g_autofree char *schema = sql_quoted(table->schema);

    scratch->schema = g_strdup(table->schema);
    scratch->name = g_strdup(name);
    scratch->real_is_append_only = table_is_append_only(table);
    scratch->settings.url = real->url;
    scratch->settings.password_command = real->password_command;
    scratch->settings.table = g_strconcat(schema, ".", name, NULL);
    scratch->db = db_new(&scratch->settings, "tune", DB_PLANS_FREE);
    db_set_timeout(scratch->db, TIMEOUT_MS);
    return scratch;
}

void scratch_free(struct scratch *scratch)
{
    if (!scratch)
        return;
    db_free(scratch->db);
    g_free(scratch->settings.table);
    g_free(scratch->name);
    g_free(scratch->schema);
    g_free(scratch);
}

const struct database_settings *scratch_settings(const struct scratch *scratch)
{
    return &scratch->settings;
}

bool scratch_real_is_append_only(const struct scratch *scratch)
{
    return scratch->real_is_append_only;
}

bool scratch_create(struct scratch *scratch, bool append_only, struct error *err)
{
    if (migrate_run(&scratch->settings, &(struct migrate_options){.append_only = append_only}, err))
        return true;
    if (strcmp(err->code, MIGRATE_PUBLISHED) == 0)
        error_hint(err,
                   "tune makes a scratch table in schema \"%s\": run it on a copy of the database that is "
                   "not published",
                   scratch->schema);
    if (strcmp(err->code, "42501") == 0)
        error_hint(err, "tune makes a scratch table in schema \"%s\": run it as the role that migrates",
                   scratch->schema);
    return false;
}

bool scratch_insert(struct scratch *scratch, int64_t events, int64_t keys, int64_t payload_bytes,
                    struct error *err)
{
    g_auto(db_params) params = {0};

    bind_int(&params, "events", events);
    bind_int(&params, "keys", keys);
    bind_int(&params, "payload_bytes", payload_bytes);
    return db_execute(scratch->db, "scratch/insert", &params, err);
}

bool scratch_empty(struct scratch *scratch, struct error *err)
{
    return db_execute(scratch->db, "scratch/empty", NULL, err);
}

static bool drop(struct scratch *scratch, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_text(&params, "schema", scratch->schema);
    bind_text(&params, "table", scratch->name);
    g_autoptr(pg_result) found =
        db_query_text(scratch->db, embedded_text("sql/scratch/drop.sql"), &params, err);
    if (!found)
        return false;
    const char *script = result_rows(found) > 0 ? result_text(found, 0, 0) : "";

    return !*script || db_script(scratch->db, script, err);
}

bool scratch_drop(struct scratch *scratch, struct error *err)
{
    /* The first try may only find out that the connection was lost. */
    return drop(scratch, &(struct error){0}) || drop(scratch, err);
}
