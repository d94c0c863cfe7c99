/* Gives a command its settings, once the libraries that will get them have had a look. */
#include "cli/frame.h"

#include "pg/url.h"
#include "sink/kafka/kafka.h"

#include <unistd.h>

static bool blame(const char *origin, struct error *err)
{
    struct error cause = *err;

    error_set(err, cause.kind, "%s: %s", origin, cause.message);
    return error_hint(err, "%s", cause.hint);
}

static bool libraries_agree(const struct config *config, struct error *err)
{
    const struct settings *settings = config_settings(config);
    g_autofree char *property = NULL;

    if (settings->database.url && !url_check(settings->database.url, err))
        return blame(config_origin(config, &settings->database.url), err);
    if (!kafka_properties_check(settings->kafka.properties, &property, err))
        return blame(config_property_origin(config, property), err);
    return true;
}

bool settings_load(struct invocation *invocation, struct error *err)
{
    struct config_sources sources = {
        .path = flag_text(invocation, "config"),
        .environment = (const char *const *)environ,
        .assignments = flag_texts(invocation, "set"),
    };

    invocation->config = config_load(&sources, err);
    if (!invocation->config)
        return false;
    invocation->settings = config_settings(invocation->config);
    log_configure(invocation->settings->log.level, invocation->settings->log.format);
    for (const char *const *warning = config_warnings(invocation->config); *warning; warning++)
        log_warning("%s", *warning);
    return libraries_agree(invocation->config, err) &&
           config_require(invocation->config, invocation->command->uses, err);
}
