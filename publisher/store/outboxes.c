#include "store/outboxes.h"

#include "base/embedded.h"
#include "pg/sql_text.h"
#include "relay/route.h"
#include "store/query.h"

#include <fnmatch.h>
#include <string.h>

struct outbox_settings {
    struct settings settings; /* first */
    GPtrArray *texts;         /* the strings that are its own */
};

struct db *outboxes_connect(const GPtrArray *entries, const char *role, int lock_ms)
{
    const struct settings *first = entries->pdata[0];
    struct db *host = db_new(&first->database, role, DB_PLANS_INDEXED);

    if (entries->len > 1 || first->database.schemas)
        connection_share(db_connection(host), lock_ms);
    return host;
}

static bool matches(const char *glob, const char *name)
{
    return !glob || fnmatch(glob, name, 0) == 0;
}

/* An entry's own name stands for all of its outboxes. */
static bool may_match(const struct settings *entry, const char *glob)
{
    g_autofree char *start = g_strconcat(entry->name, "/", NULL);

    return matches(glob, entry->name) ||
           (entry->database.schemas && strncmp(glob, start, MIN(strcspn(glob, "*?[\\"), strlen(start))) == 0);
}

bool outboxes_may_match(const struct settings *entry, const char *glob)
{
    return may_match(entry, entry->wanted) && may_match(entry, glob);
}

bool outboxes_has_schema(const char *table)
{
    g_auto(sql_name) first = {0};

    return sql_read_name(&table, ".", &first) && *table;
}

char *outboxes_schema_of(const char *table)
{
    g_auto(sql_name) first = {0};

    return g_strdup(sql_read_name(&table, ".", &first) && *table ? first.exact : "public");
}

static struct outbox_settings *copy_of(const struct settings *entry)
{
    struct outbox_settings *outbox = g_atomic_rc_box_new(struct outbox_settings);

    *outbox = (struct outbox_settings){*entry, g_ptr_array_new_with_free_func(g_free)};
    return outbox;
}

static void *keep(struct outbox_settings *outbox, void *text)
{
    g_ptr_array_add(outbox->texts, text);
    return text;
}

static char *qualified(struct outbox_settings *outbox, const char *schema, char *table)
{
    g_autofree char *quoted = sql_quoted(schema);

    return outboxes_has_schema(table) ? table : keep(outbox, g_strconcat(quoted, ".", table, NULL));
}

static struct outbox_settings *in_schema(const struct settings *entry, const char *name, const char *schema)
{
    struct outbox_settings *outbox = copy_of(entry);
    struct database_settings *database = &outbox->settings.database;
    char **sources = database->copy_from;

    outbox->settings.name = keep(outbox, g_strdup(name));
    database->schema = keep(outbox, g_strdup(schema));
    database->table = qualified(outbox, schema, database->table);
    if (sources)
        database->copy_from = keep(outbox, g_new0(char *, g_strv_length(sources) + 1));
    for (size_t i = 0; sources && sources[i]; i++)
        database->copy_from[i] = qualified(outbox, schema, sources[i]);
    return outbox;
}

/* A schema's table belongs to the first entry that matches it. */
static bool belongs_to(const GPtrArray *entries, const struct settings *entry, const char *schema)
{
    for (guint i = 0; i < entries->len; i++) {
        const struct database_settings *other = &((const struct settings *)entries->pdata[i])->database;

        if (other->schemas && g_str_equal(other->table, entry->database.table) &&
            matches(other->schemas, schema))
            return entries->pdata[i] == entry;
    }
    return false;
}

static pg_result *read_schemas(struct db *host, const char *table, struct error *err)
{
    g_auto(sql_name) name = {0};
    g_auto(db_params) params = {0};
    const char *rest = table;

    if (!sql_read_name(&rest, ".", &name)) {
        error_set(err, ERROR_USAGE, "database.table is not a table's name: %s", table);
        return NULL;
    }
    bind_text(&params, "table", name.exact);
    bind_text(&params, "folded_table", name.folded);
    return db_query_text(host, embedded_text("sql/table/schemas.sql"), &params, err);
}

GPtrArray *outboxes_list(struct db *host, const GPtrArray *entries, const struct settings *entry,
                         const char *glob, enum schemas schemas, struct error *err)
{
    g_autoptr(GPtrArray) outboxes = g_ptr_array_new_with_free_func((GDestroyNotify)outboxes_unref);
    bool may_have_some = outboxes_may_match(entry, glob);

    if (may_have_some && !entry->database.schemas)
        g_ptr_array_add(outboxes, copy_of(entry));
    if (!may_have_some || !entry->database.schemas)
        return g_steal_pointer(&outboxes);
    g_autoptr(pg_result) found = read_schemas(host, entry->database.table, err);

    for (int row = 0; row < result_rows(found); row++) {
        const char *schema = result_text(found, row, 0);
        g_autofree char *name = g_strconcat(entry->name, "/", schema, NULL);

        if ((schemas == SCHEMAS_ALL || result_bool(found, row, 1)) && belongs_to(entries, entry, schema) &&
            (matches(entry->wanted, name) || matches(entry->wanted, entry->name)) &&
            (matches(glob, name) || matches(glob, entry->name)))
            g_ptr_array_add(outboxes, in_schema(entry, name, schema));
    }
    return found ? g_steal_pointer(&outboxes) : NULL;
}

const struct settings *outboxes_assume(const struct settings *entry)
{
    const char *slash = entry->wanted ? strchr(entry->wanted, '/') : NULL;
    bool is_spelt = slash && route_glob_is_plain(slash) && g_utf8_validate(slash, -1, NULL);
    const char *schema = is_spelt ? slash + 1 : "SCHEMA";
    g_autofree char *name = g_strconcat(entry->name, "/", schema, NULL);

    if (!outboxes_may_match(entry, NULL) || (is_spelt && !matches(entry->database.schemas, schema)))
        return NULL;
    return &(entry->database.schemas ? in_schema(entry, name, schema) : copy_of(entry))->settings;
}

const struct settings *outboxes_ref(const struct settings *outbox)
{
    return g_atomic_rc_box_acquire((void *)outbox);
}

static void clear(void *outbox)
{
    g_ptr_array_unref(((struct outbox_settings *)outbox)->texts);
}

void outboxes_unref(const struct settings *outbox)
{
    g_atomic_rc_box_release_full((void *)outbox, clear);
}

bool outboxes_none_match(const char *glob, struct error *err)
{
    error_set(err, ERROR_USAGE, "no outbox matches \"%s\"", glob);
    return error_hint(err, "`outbox status` lists their names");
}

bool outboxes_none_found(struct error *err)
{
    error_set(err, ERROR_FAILED, "there is no outbox, as no schema that matches has the table");
    return error_hint(err, "check database.schemas and --outbox, and run `outbox migrate`");
}
