#include "sink/kafka/transactions.h"

#include "sink/kafka/client.h"

enum {
    TOPIC_WAIT_MS = 1000,
    STEP_TIMEOUT_MS = 4000,
    MAX_REMEMBERED = 1000,
};

static const char id_prefix[] = "outbox-";

char *transactions_new_id(const char *deployment)
{
    g_autofree char *random = g_uuid_string_random();

    return g_strconcat(id_prefix, deployment, "-", random, NULL);
}

char *transactions_name(const char *id, const char *topic, int64_t number)
{
    return g_strdup_printf("%s:%s:%" G_GINT64_FORMAT, id, topic, number);
}

/* When this returns, the id's open transaction has been aborted or has finished its commit. */
static bool fence(const struct settings *settings, const char *id, struct error *err)
{
    const struct property fixed[] = {{"transactional.id", id}, {0}};
    g_autoptr(rd_kafka_t) client =
        kafka_client_open(settings, RD_KAFKA_PRODUCER, kafka_configure(settings, fixed, err), err);

    return client &&
           kafka_succeeded(rd_kafka_init_transactions(client, STEP_TIMEOUT_MS), "fence a producer", err);
}

bool transactions_read_last(const struct settings *settings, const char *id, const char *topic,
                            int64_t *committed, struct error *err)
{
    return fence(settings, id, err) && group_read_offset(settings, id, topic, 0, committed, err);
}

bool transactions_settle(const struct settings *settings, struct cluster *cluster, const char *id,
                         const char *topic, int64_t *committed, struct error *err)
{
    struct error why;

    if (cluster_topic_is_ready(cluster, topic, TOPIC_WAIT_MS, &why))
        return transactions_read_last(settings, id, topic, committed, err);

    /* A former transaction topic that was deleted has taken its offsets along, and will not come back. */
    *committed = -1;
    if (!g_str_equal(topic, settings->kafka.transaction_topic) && cluster_topic_is_missing(cluster, topic))
        return fence(settings, id, err);
    *err = why;
    return false;
}

bool transactions_was_committed(const struct kafka_sink_options *options, GHashTable *settled,
                                const char *name, bool *committed, struct error *err)
{
    g_auto(GStrv) parts = g_strsplit(name, ":", 3);
    int64_t number;

    /* Whatever an application writes in the column, it must not have another program's producer fenced. */
    *committed = false;
    if (!g_str_has_prefix(name, id_prefix) || g_strv_length(parts) != 3 ||
        !g_ascii_string_to_signed(parts[2], 10, 1, INT64_MAX, &number, NULL))
        return true;
    if (!g_hash_table_contains(settled, parts[0])) {
        struct error why;
        int64_t last;

        if (!transactions_settle(options->settings, options->cluster, parts[0], parts[1], &last, &why)) {
            if (options->delivery == DELIVERY_EXACTLY_ONCE) {
                *err = why;
                return false;
            }
            log_warning("the events of an exactly-once instance may be repeated: %s", why.message);
            last = 0;
        }
        if (g_hash_table_size(settled) >= MAX_REMEMBERED)
            g_hash_table_remove_all(settled);
        g_hash_table_insert(settled, g_strdup(parts[0]), g_memdup2(&last, sizeof last));
    }
    *committed = number <= *(const int64_t *)g_hash_table_lookup(settled, parts[0]);
    return true;
}
