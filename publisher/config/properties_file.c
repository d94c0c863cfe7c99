/* Reads kafka.properties_file. Other clients may use the same file, so what is only for them is skipped. */
#include "config/properties.h"

#include "base/spelling.h"
#include "config/java_client.h"
#include "sink/kafka/kafka.h"

#include <string.h>

static GHashTable *parse(const char *path, const char *text, struct error *err)
{
    g_autoptr(GHashTable) properties = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (int i = 0; lines[i]; i++) {
        char *line = g_strstrip(lines[i]);
        size_t length = strcspn(line, "=:");

        if (!*line || strchr("#!", *line))
            continue;
        if (!line[length]) {
            error_set(err, ERROR_USAGE, "%s:%d: the line has no \"=\"", path, i + 1);
            error_hint(err, "write one name=value on each line, and begin a comment with #");
            return NULL;
        }
        g_hash_table_insert(properties, g_strstrip(g_strndup(line, length)),
                            g_strstrip(g_strdup(line + length + 1)));
    }
    return g_steal_pointer(&properties);
}

static GHashTable *read_table(struct config *config, const char *path, struct error *err)
{
    g_autofree char *text = source_text_read("kafka.properties_file", path, err);
    g_autoptr(GHashTable) properties = text ? java_client_parse(text) : NULL;

    if (!properties)
        return text ? parse(path, text, err) : NULL;
    return java_client_translate(properties, config->origins, err) ? g_steal_pointer(&properties) : NULL;
}

static bool take(struct config *config, const char *name, const char *value, GString *skipped,
                 struct error *err)
{
    struct settings *settings = &config->settings;
    const char *path = settings->kafka.properties_file;

    if (strcmp(name, "bootstrap.servers") == 0 || strcmp(name, "metadata.broker.list") == 0)
        return loading_is_given(config, &settings->kafka.brokers) ||
               loading_assign(config, option_find("kafka.brokers"), settings, value, path, err);
    if (!kafka_has_property(name) || properties_refuses(name, value)) {
        /* A name without a dot may be part of a secret that has lost its line. */
        g_string_append_printf(skipped, "%s%s", skipped->len ? ", " : "",
                               strchr(name, '.') || kafka_has_property(name) ? spelling_quotable(name)
                                                                             : "...");
        return true;
    }
    if (strcmp(name, "ssl.endpoint.identification.algorithm") == 0 && !*value)
        value = "none";
    return loading_is_given(config, g_intern_string(name)) || properties_set(config, name, value, path, err);
}

static bool take_all(struct config *config, GHashTable *properties, struct error *err)
{
    struct kafka_settings *kafka = &config->settings.kafka;
    g_auto(GStrv) given = kafka->properties;
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(properties), (GCompareFunc)strcmp);
    g_autoptr(GString) skipped = g_string_new(NULL);
    bool success = true;

    /* A property may have two names, and of those the later one wins. */
    kafka->properties = g_new0(char *, 1);
    for (GList *name = names; success && name; name = name->next)
        success = take(config, name->data, g_hash_table_lookup(properties, name->data), skipped, err);
    for (char **property = kafka->properties; *property; property++)
        g_strv_builder_add(all, *property);
    for (char **property = given; *property; property++)
        g_strv_builder_add(all, *property);
    g_strfreev(kafka->properties);
    kafka->properties = g_strv_builder_end(all);
    if (skipped->len > 0)
        loading_warn(config, "%s: skipped, as librdkafka lacks them or the publisher must set them: %s",
                     kafka->properties_file, skipped->str);
    return success;
}

/* A file that cannot be used is an error only for a command that needs Kafka. */
bool properties_file_read(struct config *config, struct error *err)
{
    const char *path = config->settings.kafka.properties_file;
    struct gap gap = {.use = USES_KAFKA};

    if (!path)
        return true;
    watched_add(config, path);
    g_autoptr(GHashTable) properties = read_table(config, path, &gap.error);

    if (!properties)
        g_array_append_val(config->gaps, gap);
    return !properties || take_all(config, properties, err);
}
