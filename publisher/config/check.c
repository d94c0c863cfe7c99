/* Lets the libraries that will get the settings have a look at them. */
#include "config/config.h"

#include "pg/url.h"
#include "sink/kafka/kafka.h"

static bool blame(const char *origin, struct error *err)
{
    struct error cause = *err;

    error_set(err, cause.kind, "%s: %s", origin, cause.message);
    return error_hint(err, "%s", cause.hint);
}

bool config_check(const struct config *config, unsigned uses, struct error *err)
{
    const struct settings *settings = config_settings(config);
    g_autofree char *property = NULL;

    if (settings->database.url && !url_check(settings->database.url, err))
        return blame(config_origin(config, &settings->database.url), err);
    if (!kafka_properties_check(settings->kafka.properties, &property, err))
        return blame(config_property_origin(config, property), err);
    return config_require(config, uses, err);
}
