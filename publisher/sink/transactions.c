#include "sink/transactions.h"

#include "sink/kafka_client.h"

#include <string.h>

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

char *transactions_name(const char *id, int64_t number)
{
    return g_strdup_printf("%s:%" G_GINT64_FORMAT, id, number);
}

/* When this returns, the id's open transaction has been aborted or has finished its commit. */
static bool fence(const struct settings *settings, const char *id, struct error *err)
{
    const char *const fixed[] = {"transactional.id", id, NULL};
    rd_kafka_t *client = kafka_client_open(RD_KAFKA_PRODUCER, kafka_configure(settings, fixed, err), err);

    if (!client)
        return false;
    bool fenced =
        kafka_succeeded(rd_kafka_init_transactions(client, STEP_TIMEOUT_MS), "fence a producer", err);
    rd_kafka_destroy(client);
    return fenced;
}

static bool read_last_commit(const struct settings *settings, const char *id, int64_t *committed,
                             struct error *err)
{
    const char *const fixed[] = {"group.id", id,  "isolation.level", "read_committed", "enable.auto.commit",
                                 "false",    NULL};
    rd_kafka_t *client = kafka_client_open(RD_KAFKA_CONSUMER, kafka_configure(settings, fixed, err), err);

    if (!client)
        return false;
    rd_kafka_topic_partition_list_t *offsets = rd_kafka_topic_partition_list_new(1);

    rd_kafka_topic_partition_list_add(offsets, settings->kafka.transaction_topic, 0);
    rd_kafka_resp_err_t code = rd_kafka_committed(client, offsets, STEP_TIMEOUT_MS);
    if (!code)
        code = offsets->elems[0].err;
    *committed = MAX(offsets->elems[0].offset, 0);
    rd_kafka_topic_partition_list_destroy(offsets);
    rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    return !code || error_set(err, ERROR_UNAVAILABLE, "cannot read the offset of group \"%s\": %s", id,
                              rd_kafka_err2str(code));
}

bool transactions_settle(const struct settings *settings, struct cluster *cluster, const char *id,
                         int64_t *committed, struct error *err)
{
    return cluster_topic_is_ready(cluster, settings->kafka.transaction_topic, TOPIC_WAIT_MS, err) &&
           fence(settings, id, err) && read_last_commit(settings, id, committed, err);
}

bool transactions_was_committed(const struct settings *settings, struct cluster *cluster, GHashTable *settled,
                                const char *name, bool *committed, struct error *err)
{
    const char *colon = strrchr(name, ':');
    int64_t number;

    /* Whatever else an application writes in the column, it must not have another program's producer fenced.
     */
    *committed = false;
    if (!g_str_has_prefix(name, id_prefix) || !colon ||
        !g_ascii_string_to_signed(colon + 1, 10, 1, INT64_MAX, &number, NULL))
        return true;
    g_autofree char *id = g_strndup(name, (size_t)(colon - name));
    const int64_t *last = g_hash_table_lookup(settled, id);

    if (!last) {
        int64_t found;

        if (!transactions_settle(settings, cluster, id, &found, err))
            return false;
        if (g_hash_table_size(settled) >= MAX_REMEMBERED)
            g_hash_table_remove_all(settled);
        int64_t *kept = g_memdup2(&found, sizeof found);
        g_hash_table_insert(settled, g_steal_pointer(&id), kept);
        last = kept;
    }
    *committed = number <= *last;
    return true;
}
