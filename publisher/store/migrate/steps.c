/* Changes a table that is in use, in steps that hold up none of the application's statements for a second. */
#include "store/migrate/migration.h"

#include "base/clock.h"

#include <string.h>

enum {
    LOCK_WAIT_MS = 200,
    PATIENCE_MS = 60 * 1000,
    PAUSE_US = 700 * 1000,
    PARTS = 4, /* what comes before an index, and the three groups of index_pattern */
};

/* A migration's statement of this shape is built concurrently where the table is in use. */
static const char index_pattern[] =
    "^CREATE ((?:UNIQUE )?INDEX) IF NOT EXISTS \\{name:(\\w+)\\}(\\s+ON \\{table\\}[^;]*);";

char *migration_guarded(const struct migration *migration, const char *text)
{
    return g_strconcat(
        "{include:migrate/before}\n", text, "\n{include:migrate/note_added}\n{include:migrate/privileges}",
        migration->options->ignore_publications ? "" : "\n{include:migrate/publications}", NULL);
}

pg_result *migration_query(const struct migration *migration, const char *text, struct error *err)
{
    return layout_query(migration->layout, db_connection(migration->db), text, NULL, err);
}

/* Sends the text as it is, and begins no transaction. */
static bool send_text(const struct migration *migration, const char *text, struct error *err)
{
    g_autofree char *sql = layout_expand(migration->layout, text);

    return db_script(migration->db, sql, err);
}

bool migration_was_busy(const struct error *err)
{
    return g_strv_contains((const char *const[]){"55P03", "40P01", "57014", NULL}, err->code);
}

/* Writers queue behind a lock that we wait for, so we wait briefly, let them pass, and ask again. What was in
 * the way may have been autovacuum, so later tries begin by evicting it. */
bool migration_transact(const struct migration *migration, const char *text, struct error *err)
{
    g_autofree char *limited = g_strdup_printf("SET LOCAL lock_timeout = %d; %s", LOCK_WAIT_MS, text);
    int64_t deadline_ms = clock_ms() + PATIENCE_MS;

    for (bool first = true;; first = false) {
        if (db_begin(migration->db, err) && (first || send_text(migration, "{include:migrate/evict}", err)) &&
            send_text(migration, limited, err) && db_commit(migration->db, err))
            return true;
        db_rollback(migration->db);
        if (!migration_was_busy(err))
            return false;
        if (clock_ms() >= deadline_ms)
            return error_hint(err,
                              "if a long transaction uses the table (see pg_stat_activity), migrate again "
                              "when it has ended; the script of `outbox migrate --print` has no time "
                              "limit, and blocks the table until it is through");
        if (first)
            log_info("waiting for a moment when no transaction uses the table");
        g_usleep(PAUSE_US);
    }
}

/* Whether the statements may lock a whole table that the application uses. The record of changes is none, and
 * may be too large to index within a step. */
static bool may_block(const struct migration *migration, const char *text)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("^(?:ALTER TABLE|CREATE .* ON) \\{own:changes\\}", text, G_REGEX_MULTILINE, 0);
    g_autofree char *others = g_strjoinv("", parts);
    g_autofree char *sql = layout_expand(migration->layout, others);

    return (migration->table->exists || migration->settings->copy_from) &&
           g_regex_match_simple("\\b(ALTER|DROP|LOCK|TRIGGER|INDEX)\\b", sql, G_REGEX_RAW, 0);
}

/* The application comes first: the whole change runs as one statement with a time limit, so its waits and its
 * work together block no one for longer than MIGRATION_STEP_MS, however many locks it takes. */
bool migration_alter(const struct migration *migration, const char *text, struct error *err)
{
    G_STATIC_ASSERT(MIGRATION_STEP_MS < 1000);
    g_autofree char *guarded = migration_guarded(migration, text);
    g_autofree char *change = layout_expand(migration->layout, guarded);
    g_autofree char *literal = sql_literal(change);
    g_autofree char *statement =
        g_strdup_printf("SET LOCAL statement_timeout = %d; DO $step$ BEGIN EXECUTE %s; END $step$",
                        may_block(migration, text) ? MIGRATION_STEP_MS : 0, literal);

    return migration_transact(migration, statement, err);
}

/* An interrupted build leaves an invalid index, which IF NOT EXISTS would take for a finished one. */
static bool build_index(const struct migration *migration, char *const *groups, struct error *err)
{
    const char *name = groups[1];
    g_autofree char *question =
        g_strdup_printf("SELECT i.indisvalid FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid"
                        " WHERE i.indrelid = {table_regclass} AND c.relname = {text:%s}",
                        name);
    g_autofree char *drop = g_strdup_printf("DROP INDEX CONCURRENTLY IF EXISTS {own:%s}", name);
    g_autofree char *create =
        g_strdup_printf("CREATE %s CONCURRENTLY {name:%s}%s", groups[0], name, groups[2]);
    g_autoptr(pg_result) found = migration_query(migration, question, err);

    if (!found || (result_rows(found) && result_bool(found, 0, 0)))
        return found != NULL;
    log_info("building the index \"%s\"; this waits for older transactions, and holds up no writer", name);
    return (!result_rows(found) || send_text(migration, drop, err)) && send_text(migration, create, err);
}

bool migration_build_indexes(const struct migration *migration, const char *text, struct error *err)
{
    g_auto(GStrv) parts = g_regex_split_simple(index_pattern, text, G_REGEX_MULTILINE, 0);

    for (char **part = parts; part[0] && part[1]; part += PARTS)
        if (!build_index(migration, part + 1, err))
            return false;
    return true;
}

static bool has_statement(const char *text)
{
    return g_regex_match_simple("^[ \\t]*+(?!--)\\S", text, G_REGEX_MULTILINE, 0);
}

bool migration_alter_live(const struct migration *migration, const char *text, struct error *err)
{
    g_auto(GStrv) parts = g_regex_split_simple(index_pattern, text, G_REGEX_MULTILINE, 0);

    for (char **part = parts; *part; part += PARTS) {
        if (has_statement(part[0]) && !migration_alter(migration, part[0], err))
            return false;
        if (!part[1])
            break;
        if (!build_index(migration, part + 1, err))
            return false;
    }
    return true;
}

bool migration_take_on(const struct migration *migration, struct error *err)
{
    layout_define(migration->layout, "is_live", "true");
    bool done = send_text(migration, "{include:migrate/take_on}", err);

    layout_define(migration->layout, "is_live", "false");
    return done;
}
