#include "sink/kafka_properties.h"

#include "base/spelling.h"

#include <librdkafka/rdkafka.h>
#include <stdlib.h>
#include <string.h>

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

/* librdkafka's own reason is not used, as it quotes the value, which may be a secret. */
static void explain(const char *name, bool known, struct error *err)
{
    g_autoptr(GPtrArray) rows = read_manual();
    struct spelling spelling = {.typed = name};

    error_set(err, ERROR_USAGE, "librdkafka %s %s \"%s\"", rd_kafka_version_str(),
              known ? "refuses the value of" : "has no property", name);
    error_hint(err, "librdkafka's CONFIGURATION.md lists the properties and their values");
    for (unsigned i = 0; i < rows->len; i++) {
        char **row = rows->pdata[i];

        spelling_consider(&spelling, row[COLUMN_NAME]);
        if (known && strcmp(row[COLUMN_NAME], name) == 0 && *row[COLUMN_RANGE])
            error_hint(err, "the allowed values are %s", row[COLUMN_RANGE]);
    }
    if (!known && spelling.nearest)
        error_hint(err,
                   "the nearest is \"%s\"; librdkafka's CONFIGURATION.md lists them all, and the Java "
                   "client's differ",
                   spelling.nearest);
}

bool kafka_properties_check(char *const *properties, char **culprit, struct error *err)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_res_t result = RD_KAFKA_CONF_OK;

    for (; *properties && result == RD_KAFKA_CONF_OK; properties++) {
        g_auto(GStrv) parts = g_strsplit(*properties, "=", 2);
        char reason[256];

        result = rd_kafka_conf_set(conf, parts[0], parts[1], reason, sizeof reason);
        if (result != RD_KAFKA_CONF_OK) {
            *culprit = g_strdup(parts[0]);
            explain(parts[0], result != RD_KAFKA_CONF_UNKNOWN && !strstr(reason, "Java"), err);
        }
    }
    rd_kafka_conf_destroy(conf);
    return result == RD_KAFKA_CONF_OK;
}
