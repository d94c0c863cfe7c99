#include "config/config.h"

#include "base/spelling.h"
#include "base/text.h"
#include "config/loading.h"
#include "config/properties.h"
#include "store/outboxes.h"

#include <string.h>
#include <unistd.h>

#define DEFAULT_PATH "/etc/outbox/outbox.conf"
#define PATH_VARIABLE "OUTBOX_CONFIG"
#define PROPERTY_VARIABLE "OUTBOX_KAFKA_PROPERTY_"
#define PROPERTY_PATH "kafka.property."

static bool read_variable(struct config *config, const char *name, const char *value, struct error *err)
{
    struct spelling spelling = {.typed = name};

    if (g_str_has_prefix(name, PROPERTY_VARIABLE)) {
        g_autofree char *property =
            g_strdelimit(g_ascii_strdown(name + strlen(PROPERTY_VARIABLE), -1), "_", '.');

        return properties_set(config, property, value, name, err);
    }
    for (const struct option *option = options; option->path; option++) {
        g_autofree char *variable = option_variable(option);

        if (!option_is_scalar(option))
            continue;
        if (strcmp(variable, name) == 0)
            return loading_assign(config, option, &config->settings, value, name, err);
        spelling_consider(&spelling, g_intern_string(variable));
    }
    /* The whole is read last, when the variables that any entry names are known. */
    if (config->entries && strcmp(name, PATH_VARIABLE) != 0 &&
        !g_hash_table_contains(config->inputs->referenced, name))
        loading_warn(config, "%s is not a setting, and is ignored; the nearest is %s",
                     spelling_quotable(name), spelling.nearest);
    return true;
}

static bool read_environment(struct config *config, struct error *err)
{
    for (char **entry = config->inputs->environment; *entry; entry++) {
        g_auto(GStrv) parts = g_strsplit(*entry, "=", 2);

        if (g_str_has_prefix(*entry, "OUTBOX_") && parts[1] &&
            !read_variable(config, parts[0], parts[1], err))
            return false;
    }
    return true;
}

static bool read_assignment(struct config *config, const char *assignment, struct error *err)
{
    g_auto(GStrv) parts = g_strsplit(assignment, "=", 2);

    if (g_strv_length(parts) != 2) {
        error_set(err, ERROR_USAGE, "--set %s has no \"=\"", spelling_quotable(assignment));
        return error_hint(err, "write it as --set publisher.workers=4");
    }
    const char *path = g_strstrip(parts[0]);
    if (g_str_has_prefix(path, PROPERTY_PATH))
        return properties_set(config, path + strlen(PROPERTY_PATH), parts[1], "--set", err);

    const struct option *option = option_find(path);
    if (option && option_is_scalar(option))
        return loading_assign(config, option, &config->settings, parts[1], "--set", err);
    if (g_str_has_prefix(path, "kafka.properties")) {
        error_set(err, ERROR_USAGE, "--set: Kafka properties are set one at a time");
        return error_hint(err, "write --set " PROPERTY_PATH "compression.type=lz4");
    }
    if (g_str_has_prefix(path, ROUTES_GROUP)) {
        error_set(err, ERROR_USAGE, "--set: routes can be given only in the file");
        return error_hint(err, "there, ${NAME} takes a value from the environment");
    }
    return option_unknown("--set", path, err);
}

/* Of the two waits, one that was not given yields to the other. */
static bool settle_backoff(struct config *config, struct error *err)
{
    struct retry_settings *retry = &config->settings.retry;
    const char *origin = config_origin(config, &retry->max_backoff_ms);

    if (!origin)
        retry->max_backoff_ms = MAX(retry->max_backoff_ms, retry->backoff_ms);
    if (!loading_is_given(config, &retry->backoff_ms))
        retry->backoff_ms = MIN(retry->backoff_ms, retry->max_backoff_ms);
    if (retry->backoff_ms <= retry->max_backoff_ms)
        return true;
    error_set(err, ERROR_USAGE, "%s: retry.max_backoff is shorter than retry.backoff", origin);
    return error_hint(err, "raise the one, or lower the other");
}

/* Gives the defaults that depend on other settings. */
static bool settle(struct config *config, struct error *err)
{
    struct settings *settings = &config->settings;

    if (!settle_backoff(config, err) || !properties_file_read(config, err) || !properties_settle(config, err))
        return false;
    if (!settings->publisher.name) {
        g_autofree char *host = text_cut(g_get_host_name(), 56);

        settings->publisher.name = g_strdup_printf("%s-%d", host, (int)getpid());
    }
    if (table_is_mapped(&config->settings.database) &&
        !loading_is_given(config, &settings->retention.processed_ms))
        settings->retention.processed_ms = DURATION_FOREVER;
    settings->database.schema = outboxes_schema_of(settings->database.table);
    if (!settings->routes)
        routes_allocate(config, 0);
    routes_inherit(config);
    tracing_settle(config);
    questions_settle(config);
    return registry_settle(config, err);
}

static char *choose_path(const char *given, char **environment)
{
    const char *variable = g_environ_getenv(environment, PATH_VARIABLE);

    if (given)
        return g_strdup(given);
    if (variable && *variable)
        return g_strdup(variable);
    return g_file_test(DEFAULT_PATH, G_FILE_TEST_EXISTS) ? g_strdup(DEFAULT_PATH) : NULL;
}

static struct inputs *inputs_new(const struct config_sources *sources)
{
    struct inputs *inputs = g_new0(struct inputs, 1);

    inputs->environment = g_strdupv((char **)sources->environment);
    /* A value from a file, such as a Kubernetes secret, often comes with the end of its line. */
    for (char **entry = inputs->environment; *entry; entry++)
        for (size_t end = strlen(*entry); end > 0 && strchr("\r\n", (*entry)[end - 1]); end--)
            (*entry)[end - 1] = '\0';
    inputs->path = choose_path(sources->path, inputs->environment);
    inputs->assignments = g_strdupv((char **)sources->assignments);
    inputs->wanted = g_strdup(sources->wanted);
    inputs->digests = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    inputs->referenced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    inputs->warnings = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(inputs->warnings, NULL);
    return inputs;
}

static void inputs_free(struct inputs *inputs)
{
    g_free(inputs->path);
    g_free(inputs->text);
    g_strfreev(inputs->environment);
    g_strfreev(inputs->assignments);
    g_free(inputs->wanted);
    g_hash_table_unref(inputs->digests);
    g_hash_table_unref(inputs->referenced);
    g_ptr_array_unref(inputs->warnings);
    g_free(inputs);
}

static struct config *config_new(struct inputs *inputs)
{
    struct config *config = g_new0(struct config, 1);

    config->inputs = inputs;
    config->origins = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    config->gaps = g_array_new(FALSE, FALSE, sizeof(struct gap));
    config->questions = g_array_new(FALSE, FALSE, sizeof(struct gap));
    config->settings.name = "default";
    config->settings.wanted = inputs->wanted;
    config->settings.kafka.properties = g_new0(char *, 1);
    for (const struct option *option = options; option->path; option++)
        if (option_is_scalar(option))
            option_reset(option, &config->settings);
    return config;
}

static void config_free(void *pointer)
{
    struct config *config = pointer;

    for (const struct option *option = options; option->path; option++) {
        if (!option_is_in(option, ROUTES_GROUP))
            option_clear(option, &config->settings);
        for (size_t i = 0; option_is_in(option, ROUTES_GROUP) && i < config->settings.route_count; i++)
            option_clear(option, &config->settings.routes[i]);
    }
    g_free(config->settings.database.columns.id);
    g_free(config->settings.database.schema);
    g_free(config->settings.routes);
    tracing_clear(&config->settings.tracing);
    g_free(config->name);
    g_free(config->origin);
    g_hash_table_unref(config->origins);
    g_array_unref(config->gaps);
    g_array_unref(config->questions);
    g_free(config);
}

static void free_whole(struct config *config)
{
    g_ptr_array_unref(config->databases);
    g_ptr_array_unref(config->entries);
    inputs_free(config->inputs);
    config_free(config);
}

/* Each overrides those before it: the file's top level, the environment, the entry, and --set. */
static bool read_overrides(struct config *config, const config_setting_t *entry, struct error *err)
{
    if (!read_environment(config, err) || (entry && !file_read_entry(config, entry, err)))
        return false;
    for (char **assignment = config->inputs->assignments; *assignment; assignment++)
        if (!read_assignment(config, *assignment, err))
            return false;
    return settle(config, err);
}

static bool read_tree(struct config *config, const config_t *tree, struct error *err)
{
    const config_setting_t *list;

    if (!file_read_top_level(config, tree, NULL, err) || !file_find_entries(config, tree, &list, err))
        return false;
    for (int i = 0; list && i < config_setting_length(list); i++) {
        const config_setting_t *entry = config_setting_get_elem(list, (unsigned)i);
        struct config *part = config_new(config->inputs);

        g_ptr_array_add(config->entries, part);
        if (!file_read_top_level(part, tree, entry, err) || !read_overrides(part, entry, err))
            return false;
    }
    return read_overrides(config, NULL, err) && entries_settle(config, err) && config_require(config, 0, err);
}

/* `text` stands for the file's content unless it is NULL. */
static struct config *load(const struct config_sources *sources, const char *text, struct error *err)
{
    struct inputs *inputs = inputs_new(sources);
    struct config *config = config_new(inputs);
    config_t tree;

    config->references = 1;
    config->entries = g_ptr_array_new_with_free_func(config_free);
    config->databases = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    if (inputs->path)
        inputs->text = text ? g_strdup(text) : source_text_read_settings(inputs->path, err);
    config_init(&tree);
    bool is_read =
        (!inputs->path || inputs->text) && file_parse(inputs, &tree, err) && read_tree(config, &tree, err);

    config_destroy(&tree);
    if (is_read)
        return config;
    free_whole(config);
    return NULL;
}

struct config *config_load(const struct config_sources *sources, struct error *err)
{
    return load(sources, NULL, err);
}

struct config *config_load_again(const struct config *config, bool with_file, struct error *err)
{
    const struct inputs *inputs = config->inputs;
    const struct config_sources sources = {inputs->path, (const char *const *)inputs->environment,
                                           (const char *const *)inputs->assignments, inputs->wanted};

    /* A pipe would now read as empty, and the routes would be gone. */
    if (with_file && inputs->path && !g_file_test(inputs->path, G_FILE_TEST_IS_REGULAR)) {
        error_set(err, ERROR_USAGE, "the configuration file %s is gone, or is no regular file", inputs->path);
        return NULL;
    }
    return load(&sources, with_file ? NULL : inputs->text ?: "", err);
}

struct config *config_ref(struct config *config)
{
    config->references++;
    return config;
}

void config_unref(struct config *config)
{
    if (config && --config->references == 0)
        free_whole(config);
}

bool config_is_decided(const struct config *config, struct error *err)
{
    if (config->questions->len > 0)
        *err = g_array_index(config->questions, struct gap, 0).error;
    return config->questions->len == 0;
}

const struct settings *config_settings(const struct config *config)
{
    return &config->settings;
}

const GPtrArray *config_databases(const struct config *config)
{
    return config->databases;
}

struct config *config_of_entry(const struct settings *entry)
{
    return (struct config *)entry;
}

const char *config_path(const struct config *config)
{
    return config->inputs->path;
}

const char *config_origin(const struct config *config, const void *field)
{
    return g_hash_table_lookup(config->origins, field);
}

const char *config_property_origin(const struct config *config, const char *name)
{
    return config_origin(config, g_intern_string(name));
}

const char *const *config_warnings(const struct config *config)
{
    return (const char *const *)config->inputs->warnings->pdata;
}

void config_apply_to_log(const struct config *config)
{
    log_configure(config->settings.log.level, config->settings.log.format);
    for (const char *const *warning = config_warnings(config); *warning; warning++)
        log_warning("%s", *warning);
}
