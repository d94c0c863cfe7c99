#include "store/query.h"

#include "base/embedded.h"
#include "store/table/layout.h"
#include "store/table/sources.h"

#include <string.h>
#include <xxhash.h>

enum {
    NAME_SIZE = 64
};

/* One of these rises when some connection finds that a table has changed under its layout. Tables whose names
 * hash alike share one, and so are now and then read again in vain. */
static _Atomic unsigned layout_changes[256];

struct db {
    const struct database_settings *settings;
    struct connection *connection;
    bool is_host;
    _Atomic unsigned *changes;

    struct layout *layout;
    bool is_misfit;        /* a statement has failed as if the table were no longer so */
    char prefix[16];       /* of the names of the statements that were fitted to it; no other layout has it */
    unsigned changes_seen; /* both as of its loading */
    unsigned disconnects;
};

static struct db *db_on(struct connection *connection, const struct database_settings *settings)
{
    struct db *db = g_new0(struct db, 1);

    db->settings = settings;
    db->connection = connection;
    db->changes = &layout_changes[g_str_hash(settings->table ?: "") % G_N_ELEMENTS(layout_changes)];
    return db;
}

struct db *db_new(const struct database_settings *settings, const char *role, enum db_plans plans)
{
    struct db *db = db_on(connection_new(settings, role, plans == DB_PLANS_INDEXED), settings);

    db->is_host = true;
    db_set_timeout(db, DB_TIMEOUT_MS);
    return db;
}

struct db *db_beside(struct db *host, const struct database_settings *settings)
{
    return db_on(host->connection, settings);
}

static void drop_layout(struct db *db)
{
    if (db->layout)
        connection_forget(db->connection, db->prefix);
    g_clear_pointer(&db->layout, layout_free);
}

void db_free(struct db *db)
{
    if (!db)
        return;
    drop_layout(db);
    if (db->is_host)
        connection_free(db->connection);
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

void db_close(struct db *db)
{
    connection_close(db->connection);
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

static bool conclude(struct db *db, bool succeeded, const struct error *err)
{
    db->is_misfit |= !succeeded && (g_str_has_prefix(err->code, "42") || g_str_has_prefix(err->code, "0A"));
    return succeeded;
}

pg_result *db_query_text(struct db *db, const char *sql, db_params *params, struct error *err)
{
    pg_result *result = connection_query(db->connection, sql, params, err);

    conclude(db, result, err);
    return result;
}

bool db_script(struct db *db, const char *sql, struct error *err)
{
    return conclude(db, connection_script(db->connection, sql, err), err);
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
    return db->layout && !db->is_misfit && db->disconnects == connection_disconnects(db->connection);
}

/* A connection that finds a change tells all others, even if it was cut off when the change was made. */
static void compare_layouts(const struct db *db, const struct layout *fresh)
{
    if (db->layout && db->changes_seen == *db->changes && !layout_equal(db->layout, fresh))
        ++*db->changes;
}

const struct layout *db_layout(struct db *db, struct error *err)
{
    static _Atomic unsigned layouts;
    unsigned changes = *db->changes;

    if (!has_layout(db) || (db->changes_seen != changes && !connection_in_transaction(db->connection))) {
        struct layout *fresh = load_layout(db, err);

        if (!fresh)
            return NULL;
        compare_layouts(db, fresh);
        drop_layout(db);
        db->layout = fresh;
        db->is_misfit = false;
        g_snprintf(db->prefix, sizeof db->prefix, "%x ", ++layouts);
        db->changes_seen = changes;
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

static const char *text_of(const char *name)
{
    g_autofree char *path = g_strconcat("sql/", name, ".sql", NULL);

    g_assert(embedded_text(path));
    return embedded_text(path);
}

static pg_result *run(struct db *db, const char *name, db_params *params, const struct row_taker *taker,
                      struct error *err)
{
    char prepared[NAME_SIZE];

    if (!db_layout(db, err))
        return NULL;
    g_snprintf(prepared, sizeof prepared, "%s%s", db->prefix, name);
    g_autofree char *sql =
        connection_is_prepared(db->connection, prepared) ? NULL : layout_expand(db->layout, text_of(name));
    pg_result *result = !sql || connection_prepare(db->connection, prepared, sql, err)
                            ? connection_run(db->connection, prepared, params, taker, err)
                            : NULL;

    conclude(db, result, err);
    return result;
}

pg_result *db_query(struct db *db, const char *name, db_params *params, struct error *err)
{
    return run(db, name, params, NULL, err);
}

static char *expand_for_all(const GPtrArray *dbs, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "{each:", -1);
    GString *sql = g_string_new(parts[0]);

    for (char **part = parts + 1; *part; part++) {
        int length = (int)strcspn(*part, "}");
        g_autofree char *placeholder = g_strdup_printf("{%.*s}", length, *part);

        for (guint i = 0; i < dbs->len; i++) {
            g_autofree char *item = layout_expand(((struct db *)dbs->pdata[i])->layout, placeholder);

            g_string_append_printf(sql, "%s%s", i ? ", " : "", item);
        }
        g_string_append(sql, *part + length + 1);
    }
    return g_string_free(sql, FALSE);
}

/* The statement counts as one of the first table's, which keeps only its latest. */
pg_result *db_query_all(const GPtrArray *dbs, const char *name, db_params *params, struct error *err)
{
    struct db *first = dbs->pdata[0];
    g_autoptr(GString) prefixes = g_string_new(NULL);

    for (guint i = 0; i < dbs->len; i++) {
        if (!db_layout(dbs->pdata[i], err))
            return NULL;
        g_string_append(prefixes, ((struct db *)dbs->pdata[i])->prefix);
    }
    g_autofree char *family = g_strconcat(first->prefix, name, " ", NULL);
    g_autofree char *prepared = g_strdup_printf("%s%" G_GINT64_MODIFIER "x", family,
                                                (uint64_t)XXH3_64bits(prefixes->str, prefixes->len));
    g_autofree char *sql =
        connection_is_prepared(first->connection, prepared) ? NULL : expand_for_all(dbs, text_of(name));

    if (sql)
        connection_forget(first->connection, family);
    pg_result *result = !sql || connection_prepare(first->connection, prepared, sql, err)
                            ? connection_run(first->connection, prepared, params, NULL, err)
                            : NULL;

    /* Among several, the table at fault is not known. */
    if (dbs->len == 1)
        conclude(first, result, err);
    return result;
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
    g_autoptr(pg_result) end = run(db, name, params, &taker, err);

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
