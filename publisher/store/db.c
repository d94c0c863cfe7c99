#include "store/query.h"

#include "base/embedded.h"
#include "store/table/layout.h"
#include "store/table/sources.h"

/* Rises when some connection finds that the table has changed under its layout. */
static _Atomic unsigned layout_changes;

struct db {
    const struct database_settings *settings;
    struct connection *connection;
    struct layout *layout;
    unsigned layout_changes; /* both as of the layout's loading */
    unsigned disconnects;
};

struct db *db_new(const struct database_settings *settings, const char *role, enum db_plans plans)
{
    struct db *db = g_new0(struct db, 1);

    db->settings = settings;
    db->connection = connection_new(settings, role, plans == DB_PLANS_INDEXED);
    return db;
}

void db_free(struct db *db)
{
    if (!db)
        return;
    connection_free(db->connection);
    layout_free(db->layout);
    g_free(db);
}

const struct database_settings *db_settings(const struct db *db)
{
    return db->settings;
}

struct connection *db_connection(const struct db *db)
{
    return db ? db->connection : NULL;
}

void db_set_timeout(struct db *db, int timeout_ms)
{
    connection_set_timeout(db->connection, timeout_ms);
}

void db_set_last_deadline(int64_t deadline_ms)
{
    connection_set_last_deadline(deadline_ms);
}

bool db_begin(struct db *db, struct error *err)
{
    return connection_begin(db->connection, err);
}

bool db_commit(struct db *db, struct error *err)
{
    return connection_commit(db->connection, err);
}

void db_rollback(struct db *db)
{
    connection_rollback(db->connection);
}

pg_result *db_query_text(struct db *db, const char *sql, db_params *params, struct error *err)
{
    return connection_query(db->connection, sql, params, err);
}

bool db_script(struct db *db, const char *sql, struct error *err)
{
    return connection_script(db->connection, sql, err);
}

static struct layout *load_layout(struct db *db, struct error *err)
{
    g_autoptr(owned_table) table = table_describe(db->connection, "database.table", db->settings->table, err);
    struct layout *layout = table ? layout_load(db->connection, table, db->settings, err) : NULL;

    if (layout && !sources_check(layout, db->connection, db->settings->copy_from, table, err))
        g_clear_pointer(&layout, layout_free);
    return layout;
}

/* A layout counts no longer than the session that read it, like the statements that were fitted to it. */
static bool has_layout(const struct db *db)
{
    return db->layout && db->disconnects == connection_disconnects(db->connection);
}

/* A connection that finds a change tells all others, even if it was cut off when the change was made. */
static void compare_layouts(const struct db *db, const struct layout *fresh)
{
    if (db->layout && db->layout_changes == layout_changes && !layout_equal(db->layout, fresh))
        layout_changes++;
}

const struct layout *db_layout(struct db *db, struct error *err)
{
    if (has_layout(db) && db->layout_changes != layout_changes && !connection_in_transaction(db->connection))
        connection_close(db->connection);
    if (!has_layout(db)) {
        unsigned changes = layout_changes;
        struct layout *fresh = load_layout(db, err);

        if (!fresh)
            return NULL;
        compare_layouts(db, fresh);
        layout_free(db->layout);
        db->layout = fresh;
        db->layout_changes = changes;
        db->disconnects = connection_disconnects(db->connection);
    }
    return connection_open(db->connection, err) ? db->layout : NULL;
}

bool db_is_append_only(struct db *db, bool *is_append_only, struct error *err)
{
    const struct layout *layout = db_layout(db, err);

    *is_append_only = layout && layout_is_append_only(layout);
    return layout != NULL;
}

bool db_renew_layout(struct db *db, struct error *err)
{
    if (!has_layout(db))
        return db_layout(db, err) != NULL;
    struct layout *fresh = load_layout(db, err);

    if (!fresh)
        return false;
    compare_layouts(db, fresh);
    layout_free(fresh);
    return true;
}

static bool prepare(struct db *db, const char *name, struct error *err)
{
    if (!db_layout(db, err))
        return false;
    if (connection_is_prepared(db->connection, name))
        return true;
    g_autofree char *path = g_strconcat("sql/", name, ".sql", NULL);
    g_assert(embedded_text(path));
    g_autofree char *sql = layout_expand(db->layout, embedded_text(path));

    return connection_prepare(db->connection, name, sql, err);
}

pg_result *db_query(struct db *db, const char *name, db_params *params, struct error *err)
{
    return prepare(db, name, err) ? connection_run(db->connection, name, params, NULL, err) : NULL;
}

bool db_execute(struct db *db, const char *name, db_params *params, struct error *err)
{
    g_autoptr(pg_result) result = db_query(db, name, params, err);

    return result != NULL;
}

bool db_stream(struct db *db, const char *name, db_params *params,
               void (*take)(const pg_result *row, void *context), void *context, struct error *err)
{
    const struct row_taker taker = {take, context};
    g_autoptr(pg_result) end =
        prepare(db, name, err) ? connection_run(db->connection, name, params, &taker, err) : NULL;

    return end != NULL;
}

bool db_run_script(struct db *db, const char *text, struct error *err)
{
    const struct layout *layout = db_layout(db, err);
    g_autofree char *sql = layout ? layout_expand(layout, text) : NULL;

    return sql && db_script(db, sql, err);
}

bool db_count(struct db *db, const char *name, db_params *params, int64_t *count, struct error *err)
{
    g_autoptr(pg_result) result = db_query(db, name, params, err);

    *count = result ? result_int(result, 0, 0) : 0;
    return result != NULL;
}
