/* Sets librdkafka's properties, and explains why it refuses one. */
#include "sink/kafka/kafka.h"

#include "base/spelling.h"
#include "sink/kafka/client.h"

#include <stdlib.h>
#include <string.h>

#define ALL_PROPERTIES "librdkafka's CONFIGURATION.md lists its properties, and the Java client's differ"

enum {
    MAX_IN_FLIGHT = 5
};

enum column {
    COLUMN_NAME,
    COLUMN_RANGE = 2,
    COLUMN_COUNT = 6,
};

/* The rows of librdkafka's own table of properties, each split into its columns. */
static GPtrArray *read_manual(void)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);

    if (!stream)
        return rows;
    rd_kafka_conf_properties_show(stream);
    g_auto(GStrv) lines = g_strsplit(fclose(stream) == 0 ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) columns = g_strsplit(*line, "|", COLUMN_COUNT);

        for (char **column = columns; *column; column++)
            g_strstrip(*column);
        if (g_strv_length(columns) == COLUMN_COUNT)
            g_ptr_array_add(rows, g_steal_pointer(&columns));
    }
    free(text);
    return rows;
}

static void explain_name(const char *name, struct error *err)
{
    g_autoptr(GPtrArray) rows = read_manual();
    struct spelling spelling = {.typed = name};

    for (unsigned i = 0; i < rows->len; i++)
        spelling_consider(&spelling, ((char **)rows->pdata[i])[COLUMN_NAME]);
    error_set(err, ERROR_USAGE, "librdkafka %s has no property \"%s\"", rd_kafka_version_str(), name);
    if (spelling_is_close(&spelling))
        error_hint(err, "the nearest is \"%s\"; " ALL_PROPERTIES, spelling.nearest);
    else
        error_hint(err, ALL_PROPERTIES);
}

static void explain_value(const char *name, struct error *err)
{
    g_autoptr(GPtrArray) rows = read_manual();

    error_set(err, ERROR_USAGE, "librdkafka %s refuses the value of \"%s\"", rd_kafka_version_str(), name);
    error_hint(err, "librdkafka's CONFIGURATION.md lists the properties and their values");
    for (unsigned i = 0; i < rows->len; i++) {
        char **row = rows->pdata[i];

        if (strcmp(row[COLUMN_NAME], name) == 0 && *row[COLUMN_RANGE])
            error_hint(err, "the allowed values are %s", row[COLUMN_RANGE]);
    }
}

/* The end of librdkafka's `reason` if that says what its build lacks for a property or a value; or NULL. */
static const char *lack_in(const char *reason)
{
    bool lacks = g_regex_match_simple("^(Configuration property \"[^\"]*\" not supported in this build|"
                                      "Unsupported value \"[^\"]*\" for configuration property \"[^\"]*\"): ",
                                      reason, G_REGEX_RAW, 0);

    return lacks ? strchr(reason, ':') : NULL;
}

static bool is_unknown(rd_kafka_conf_res_t result, const char *reason)
{
    return result != RD_KAFKA_CONF_OK &&
           (result == RD_KAFKA_CONF_UNKNOWN || g_str_has_prefix(reason, "Java "));
}

bool kafka_has_property(const char *name)
{
    g_autoptr(rd_kafka_conf_t) conf = rd_kafka_conf_new();
    char reason[256];

    return !is_unknown(rd_kafka_conf_set(conf, name, "", reason, sizeof reason), reason);
}

/* librdkafka's own `reason` is never shown whole, as it quotes the value, which may be a secret. */
bool kafka_set_property(rd_kafka_conf_t *conf, const char *name, const char *value, struct error *err)
{
    char reason[256];
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, name, value, reason, sizeof reason);

    if (result == RD_KAFKA_CONF_OK)
        return true;
    const char *lack = lack_in(reason);

    if (lack) {
        error_set(err, ERROR_USAGE, "this build of librdkafka %s cannot do what \"%s\" asks for%s",
                  rd_kafka_version_str(), name, lack);
        error_hint(err, "remove the property, or install a librdkafka that was built with what it needs");
    } else if (is_unknown(result, reason)) {
        explain_name(name, err);
    } else {
        explain_value(name, err);
    }
    return false;
}

/* librdkafka finds this out only when it makes the producer. */
static bool allows_idempotence(const char *name, const char *value, struct error *err)
{
    if (!g_str_has_prefix(name, "max.in.flight") || g_ascii_strtoll(value, NULL, 10) <= MAX_IN_FLIGHT)
        return true;
    error_set(err, ERROR_USAGE, "\"%s\" is over %d, with which Kafka cannot keep order", name, MAX_IN_FLIGHT);
    return error_hint(err, "lower it, or remove it");
}

bool kafka_properties_check(char *const *properties, char **culprit, struct error *err)
{
    g_autoptr(rd_kafka_conf_t) conf = rd_kafka_conf_new();

    for (; *properties; properties++) {
        g_auto(GStrv) parts = g_strsplit(*properties, "=", 2);

        if (!kafka_set_property(conf, parts[0], parts[1], err) ||
            !allows_idempotence(parts[0], parts[1], err)) {
            *culprit = g_strdup(parts[0]);
            return false;
        }
    }
    return true;
}
