/* What the entries of `outboxes` must keep to, and which of them share a database. */
#include "config/loading.h"

#include "config/config.h"
#include "store/outboxes.h"

static GPtrArray *list_entries(const struct config *config)
{
    GPtrArray *entries = g_ptr_array_new();

    if (config->entries && config->entries->len > 0)
        g_ptr_array_extend(entries, config->entries, NULL, NULL);
    else
        g_ptr_array_add(entries, (void *)config);
    return entries;
}

static bool is_wanted(const struct config *entry)
{
    return outboxes_may_match(&entry->settings, NULL);
}

GPtrArray *entries_wanted(const struct config *config)
{
    GPtrArray *entries = list_entries(config);

    for (guint i = entries->len; i-- > 0;)
        if (!is_wanted(entries->pdata[i]))
            g_ptr_array_remove_index(entries, i);
    return entries;
}

/* By their text: another URL may mean another role. */
static bool share_database(const struct database_settings *one, const struct database_settings *other)
{
    const char *const none[] = {NULL};

    return one->url && g_strcmp0(one->url, other->url) == 0 &&
           g_strv_equal((const char *const *)one->password_command ?: none,
                        (const char *const *)other->password_command ?: none);
}

static bool check_pair(const struct config *earlier, const struct config *entry, struct error *err)
{
    const struct database_settings *one = &earlier->settings.database;
    const struct database_settings *other = &entry->settings.database;

    if (g_str_equal(earlier->name, entry->name)) {
        error_set(err, ERROR_USAGE, "%s: two entries have the name \"%s\"", entry->origin, entry->name);
        return error_hint(err, "give each its own");
    }
    if (!share_database(one, other) || !g_str_equal(one->table, other->table) ||
        g_strcmp0(one->schemas, other->schemas) != 0 || !is_wanted(earlier) || !is_wanted(entry))
        return true;
    error_set(err, ERROR_USAGE, "%s: \"%s\" has the same table as \"%s\"", entry->origin, entry->name,
              earlier->name);
    return error_hint(err, "give each entry its own database.url, database.table or database.schemas");
}

static bool check_schemas(const struct config *entry, struct error *err)
{
    const struct database_settings *database = &entry->settings.database;

    if (!database->schemas || !outboxes_has_schema(database->table))
        return true;
    error_set(err, ERROR_USAGE, "%s: database.table names a schema, and database.schemas is set too",
              config_origin(entry, &database->table));
    return error_hint(err, "leave the schema out of database.table");
}

static GPtrArray *database_of(GPtrArray *databases, const struct config *entry)
{
    for (guint i = 0; i < databases->len; i++) {
        const struct settings *first = ((GPtrArray *)databases->pdata[i])->pdata[0];

        if (share_database(&first->database, &entry->settings.database))
            return databases->pdata[i];
    }
    g_ptr_array_add(databases, g_ptr_array_new());
    return databases->pdata[databases->len - 1];
}

static bool has_wanted_entry(const GPtrArray *database)
{
    for (guint i = 0; i < database->len; i++)
        if (is_wanted(config_of_entry(database->pdata[i])))
            return true;
    return false;
}

bool entries_settle(struct config *config, struct error *err)
{
    g_autoptr(GPtrArray) entries = list_entries(config);

    config->settings.is_named = config->entries->len > 0 || config->settings.database.schemas;
    for (guint i = 0; i < entries->len; i++) {
        struct config *entry = entries->pdata[i];

        for (guint j = 0; j < i; j++)
            if (!check_pair(entries->pdata[j], entry, err))
                return false;
        if (!check_schemas(entry, err))
            return false;
        entry->settings.is_named = config->settings.is_named;
        g_ptr_array_add(database_of(config->databases, entry), &entry->settings);
    }
    for (guint i = config->databases->len; i-- > 0;)
        if (!has_wanted_entry(config->databases->pdata[i]))
            g_ptr_array_remove_index(config->databases, i);
    return config->databases->len > 0 || outboxes_none_match(config->inputs->wanted, err);
}
