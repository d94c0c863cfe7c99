/* Settles the group `tracing` with OpenTelemetry's standard variables. A platform may set those for every
 * program, so as its specification asks, an unfit one is warned of and stops nothing. */
#include "config/loading.h"

#include "base/spelling.h"

#include <string.h>

#define EXPORTER "OTEL_EXPORTER_OTLP_"
#define TRACES_PATH "v1/traces"

/* The value is NULL if it is not set, or empty. */
struct variable {
    const char *name;
    const char *value;
};

static struct variable variable(const struct config *config, const char *name)
{
    const char *value = g_environ_getenv(config->inputs->environment, name);

    return (struct variable){name, value && *value ? value : NULL};
}

static struct variable first_set(struct variable one, struct variable other)
{
    return one.value ? one : other;
}

/* The one for traces overrides the one for all signals. */
#define EXPORTER_VARIABLE(config, name) \
    first_set(variable(config, EXPORTER "TRACES_" name), variable(config, EXPORTER name))

static bool is(struct variable variable, const char *word)
{
    return variable.value && g_ascii_strcasecmp(variable.value, word) == 0;
}

static bool is_turned_off(struct config *config)
{
    struct variable disabled = variable(config, "OTEL_SDK_DISABLED");
    struct variable exporters = variable(config, "OTEL_TRACES_EXPORTER");

    if (disabled.value && !is(disabled, "true") && !is(disabled, "false"))
        loading_warn(config, "%s is neither true nor false, and is ignored", disabled.name);
    if (is(disabled, "true") || is(exporters, "none") ||
        is(variable(config, "OTEL_TRACES_SAMPLER"), "always_off"))
        return true;
    if (config->settings.tracing.endpoint || !exporters.value ||
        g_regex_match_simple("(^|,) *otlp *(,|$)", exporters.value, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return false;
    loading_warn(config, "no spans are sent: %s does not name otlp, the only exporter that there is",
                 exporters.name);
    return true;
}

static char *traces_url(const char *base)
{
    int path_end = (int)strcspn(base, "?#");

    return g_strdup_printf("%.*s%s" TRACES_PATH "%s", path_end, base, base[path_end - 1] == '/' ? "" : "/",
                           base + path_end);
}

static char *url_of_setting(const char *endpoint)
{
    return strstr(endpoint, "/" TRACES_PATH) ? g_strdup(endpoint) : traces_url(endpoint);
}

static char *url_of_variable(struct config *config, struct variable endpoint)
{
    struct variable protocol = EXPORTER_VARIABLE(config, "PROTOCOL");

    if (is(protocol, "grpc")) {
        loading_warn(
            config,
            "no spans are sent: %s is grpc, and only http/protobuf is supported; set tracing.endpoint to "
            "the collector's port for HTTP, usually 4318",
            protocol.name);
        return NULL;
    }
    if (!option_find("tracing.endpoint")->accepts(endpoint.value)) {
        loading_warn(config, "no spans are sent: %s is not an http:// or https:// URL", endpoint.name);
        return NULL;
    }
    if (protocol.value && !is(protocol, "http/protobuf"))
        loading_warn(config, "%s is ignored: spans are sent as http/protobuf", protocol.name);
    return strstr(endpoint.name, "TRACES_") ? g_strdup(endpoint.value) : traces_url(endpoint.value);
}

/* Puts the name, and then its value, at the end of `pairs`; or the value in the place of an earlier one. */
static void set_pair(GPtrArray *pairs, const char *name, const char *value)
{
    for (guint i = 0; i < pairs->len; i += 2)
        if (g_str_equal(pairs->pdata[i], name))
            g_ptr_array_remove_range(pairs, i, 2);
    g_ptr_array_add(pairs, g_strdup(name));
    g_ptr_array_add(pairs, g_strdup(value));
}

static char **end_pairs(GPtrArray *pairs)
{
    g_ptr_array_add(pairs, NULL);
    return (char **)g_ptr_array_free(pairs, FALSE);
}

/* A list of name=value, percent-encoded, each of which must then have the `form`. Else none of it counts. */
static void read_pairs(struct config *config, struct variable list, const char *form, GPtrArray *pairs)
{
    g_auto(GStrv) items = g_strsplit(list.value ?: "", ",", -1);
    g_autoptr(GPtrArray) read = g_ptr_array_new_with_free_func(g_free);

    for (char **item = items; *item; item++) {
        if (!*g_strstrip(*item))
            continue;
        g_auto(GStrv) parts = g_strsplit(*item, "=", 2);
        g_autofree char *name = g_uri_unescape_string(g_strstrip(parts[0]), NULL);
        g_autofree char *value = parts[1] ? g_uri_unescape_string(g_strstrip(parts[1]), NULL) : NULL;
        g_autofree char *whole = name && value ? g_strconcat(name, "=", value, NULL) : NULL;

        if (!whole || !g_utf8_validate(whole, -1, NULL) || !g_regex_match_simple(form, whole, 0, 0)) {
            loading_warn(config, "%s is ignored: its item %d is not name=value, in percent-encoding",
                         list.name, (int)(item - items) + 1);
            return;
        }
        set_pair(read, name, value);
    }
    for (guint i = 0; i < read->len; i += 2)
        set_pair(pairs, read->pdata[i], read->pdata[i + 1]);
}

static char **choose_headers(struct config *config)
{
    GPtrArray *pairs = g_ptr_array_new_with_free_func(g_free);
    char **given = config->settings.tracing.headers;

    if (!given)
        read_pairs(config, EXPORTER_VARIABLE(config, "HEADERS"), TRACING_HEADER_FORM, pairs);
    for (; given && *given; given++) {
        g_auto(GStrv) parts = g_strsplit(*given, "=", 2);

        set_pair(pairs, parts[0], parts[1]);
    }
    return end_pairs(pairs);
}

static char **choose_resource(struct config *config)
{
    GPtrArray *pairs = g_ptr_array_new_with_free_func(g_free);
    const char *service = variable(config, "OTEL_SERVICE_NAME").value;

    set_pair(pairs, "service.name", "outbox-publisher");
    set_pair(pairs, "service.version", OUTBOX_VERSION);
    set_pair(pairs, "service.instance.id", config->settings.publisher.name);
    read_pairs(config, variable(config, "OTEL_RESOURCE_ATTRIBUTES"), "^[^=]", pairs);
    if (service)
        set_pair(pairs, "service.name", service);
    return end_pairs(pairs);
}

static int64_t read_number(struct config *config, struct variable number, int least, int64_t fallback)
{
    gint64 value = fallback;

    if (number.value && !g_ascii_string_to_signed(number.value, 10, least, G_MAXINT, &value, NULL))
        loading_warn(config, "%s is ignored: %s is not a whole number from %d to %d", number.name,
                     spelling_quotable(number.value), least, G_MAXINT);
    return value;
}

/* A timeout of 0 is none. */
static void read_limits(struct config *config)
{
    struct tracing_settings *tracing = &config->settings.tracing;
    int64_t batch_size = read_number(config, variable(config, "OTEL_BSP_MAX_EXPORT_BATCH_SIZE"), 1, 512);

    tracing->queue_size = read_number(config, variable(config, "OTEL_BSP_MAX_QUEUE_SIZE"), 1, 32768);
    tracing->batch_size = MIN(batch_size, tracing->queue_size);
    tracing->delay_ms = read_number(config, variable(config, "OTEL_BSP_SCHEDULE_DELAY"), 0, 1000) ?: 1;
    tracing->timeout_ms = read_number(config, EXPORTER_VARIABLE(config, "TIMEOUT"), 0, 10000) ?: G_MAXINT;
    tracing->export_timeout_ms =
        read_number(config, variable(config, "OTEL_BSP_EXPORT_TIMEOUT"), 0, 30000) ?: G_MAXINT;
}

static const char *watch(struct config *config, struct variable path)
{
    if (path.value)
        watched_add(config, path.value);
    return path.value;
}

void tracing_settle(struct config *config)
{
    struct tracing_settings *tracing = &config->settings.tracing;
    struct variable endpoint = EXPORTER_VARIABLE(config, "ENDPOINT");
    struct variable compression = EXPORTER_VARIABLE(config, "COMPRESSION");

    if ((!tracing->endpoint && !endpoint.value) || is_turned_off(config))
        return;
    tracing->url = tracing->endpoint ? url_of_setting(tracing->endpoint) : url_of_variable(config, endpoint);
    if (!tracing->url)
        return;
    if (compression.value && !is(compression, "none"))
        loading_warn(config, "%s is ignored: spans are sent uncompressed", compression.name);
    tracing->header_pairs = choose_headers(config);
    tracing->resource = choose_resource(config);
    tracing->certificate = watch(config, EXPORTER_VARIABLE(config, "CERTIFICATE"));
    tracing->client_certificate = watch(config, EXPORTER_VARIABLE(config, "CLIENT_CERTIFICATE"));
    tracing->client_key = watch(config, EXPORTER_VARIABLE(config, "CLIENT_KEY"));
    read_limits(config);
}

void tracing_clear(struct tracing_settings *tracing)
{
    g_free(tracing->url);
    g_strfreev(tracing->header_pairs);
    g_strfreev(tracing->resource);
}
