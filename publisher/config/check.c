/* Whether the settings are enough for a command, and suit the libraries that will get them. */
#include "config/config.h"

#include "config/loading.h"
#include "pg/url.h"
#include "sink/kafka/kafka.h"

static bool missing(const struct config *config, const char *path, const char *example, struct error *err)
{
    g_autofree char *variable = option_variable(option_find(path));

    if (config->origin)
        error_set(err, ERROR_USAGE, "%s: %s is not set for \"%s\"", config->origin, path, config->name);
    else
        error_set(err, ERROR_USAGE, "%s is not set", path);
    return error_hint(err, "set it in %s, or export %s=%s", config->inputs->path ?: "a file named by -c",
                      variable, example);
}

static bool is_enough(const struct config *config, unsigned uses, struct error *err)
{
    const struct settings *settings = &config->settings;

    for (unsigned i = 0; i < config->gaps->len; i++) {
        const struct gap *gap = &g_array_index(config->gaps, struct gap, i);

        if (!gap->use || (gap->use & uses)) {
            *err = gap->error;
            return false;
        }
    }
    if ((uses & USES_DATABASE) && !settings->database.url)
        return missing(config, "database.url", "postgresql://user@host/database", err);
    if ((uses & USES_KAFKA) && !settings->kafka.brokers && !settings_have_http_route(settings))
        return missing(config, "kafka.brokers", "host:9092", err);
    if ((uses & USES_HTTP) && settings_have_schema_route(settings) && !settings->registry.url)
        return missing(config, "registry.url", "https://registry.example", err);
    return true;
}

bool config_require(const struct config *config, unsigned uses, struct error *err)
{
    g_autoptr(GPtrArray) entries = entries_wanted(config);

    for (guint i = 0; i < entries->len; i++)
        if (!is_enough(entries->pdata[i], uses, err))
            return false;
    return true;
}

bool config_check(const struct config *config, unsigned uses, struct error *err)
{
    g_autoptr(GPtrArray) entries = entries_wanted(config);
    g_autofree char *property = NULL;

    for (guint i = 0; i < entries->len; i++) {
        const struct database_settings *database = &config_settings(entries->pdata[i])->database;

        if (database->url && !url_check(database->url, err))
            return error_prefix(err, config_origin(entries->pdata[i], &database->url));
    }
    if (!kafka_properties_check(config->settings.kafka.properties, &property, err))
        return error_prefix(err, config_property_origin(config, property));
    return config_require(config, uses, err);
}
