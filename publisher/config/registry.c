/* What the registry's settings, and the routes that have a schema, must keep to. */
#include "config/loading.h"

#include "config/config.h"

/* Refuses the setting at `field` if it was given. */
static bool refuse_if_given(const struct config *config, const void *field, const char *problem,
                            const char *remedy, struct error *err)
{
    if (!loading_is_given(config, field))
        return true;
    error_set(err, ERROR_USAGE, "%s: %s", config_origin(config, field), problem);
    return error_hint(err, "%s", remedy);
}

static bool settle_route(const struct config *config, struct route *route, struct error *err)
{
    static const char problem[] = "subject and schema_version are only for a format with a schema";
    static const char remedy[] = "set the format to avro, protobuf or json-schema, or remove the setting";

    if (route_has_schema(route) && (route->url || route->drops)) {
        if (!refuse_if_given(config, &route->format, "a format with a schema is only for Kafka",
                             "give the route a topic, or another format", err))
            return false;
        route->format = FORMAT_PLAIN; /* kafka.default_format was not meant for it */
    }
    if (!route_has_schema(route) && (!refuse_if_given(config, &route->subject, problem, remedy, err) ||
                                     !refuse_if_given(config, &route->schema_version, problem, remedy, err)))
        return false;
    return route->format == FORMAT_PROTOBUF ||
           refuse_if_given(config, &route->message, "message is only for the format protobuf",
                           "set that format, or remove the setting", err);
}

static bool check_login(const struct config *config, struct error *err)
{
    const struct registry_settings *registry = &config->settings.registry;

    if (loading_is_given(config, &registry->user)
            ? !refuse_if_given(config, &registry->bearer, "the registry has both a user and a bearer token",
                               "keep one", err)
            : !refuse_if_given(config, &registry->password, "registry.password is set without a user",
                               "set registry.user too", err))
        return false;
    return loading_is_given(config, &registry->certificate_file) ||
           refuse_if_given(config, &registry->key_file, "registry.key_file is set without a certificate",
                           "set registry.certificate_file too", err);
}

bool registry_settle(struct config *config, struct error *err)
{
    struct settings *settings = &config->settings;
    const char *files[] = {settings->registry.ca_file, settings->registry.certificate_file,
                           settings->registry.key_file};

    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (files[i])
            watched_add(config, files[i]);
    for (size_t i = 0; i < settings->route_count; i++)
        if (!settle_route(config, &settings->routes[i], err))
            return false;
    return check_login(config, err);
}
