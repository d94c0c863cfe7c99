/* librdkafka asks about the topics that a client has handles for. A connected client sends a request for each
 * new handle, and no client ever forgets one. So when the topics change much, the client is replaced. */
#include "sink/kafka/lookup.h"

#include "base/clock.h"
#include "sink/kafka/renewer.h"
#include "sink/shortage.h"

#include <string.h>
#include <sys/socket.h>

enum {
    FEW_HANDLES = 64,
    MIN_TIMEOUT_MS = 2000,
    MAX_TIMEOUT_MS = 8000,
    SCRAM_FIXED_VERSION = 0x02060100,
};

/* A client without handles would fetch every topic of the cluster. This name is illegal, so that no broker
 * creates it. */
static const char no_topic[] = "outbox:ping";

struct lookup {
    const struct settings *settings;
    rd_kafka_t *client;
    GHashTable *handles; /* by name */
    GMutex preparing;    /* keeps a new client from connecting until it has its handles */
    int timeout_ms;
    char complaint[512];
    bool complaint_is_specific;
};

/* A refused login or certificate also shows as a lost connection, which says less. */
static void note_complaint(rd_kafka_t *client G_GNUC_UNUSED, int code, const char *reason, void *context)
{
    struct lookup *lookup = context;
    bool specific = code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL;

    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || (lookup->complaint_is_specific && !specific))
        return;
    g_strlcpy(lookup->complaint, reason, sizeof lookup->complaint);
    lookup->complaint_is_specific = specific;
}

/* On a thread of librdkafka's. */
static int open_socket(int domain, int type, int protocol, void *context)
{
    struct lookup *lookup = context;

    g_mutex_lock(&lookup->preparing);
    g_mutex_unlock(&lookup->preparing);
    return socket(domain, type | SOCK_CLOEXEC, protocol);
}

struct lookup *lookup_new(const struct settings *settings)
{
    struct lookup *lookup = g_new0(struct lookup, 1);

    lookup->settings = settings;
    lookup->handles =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rd_kafka_topic_destroy);
    lookup->timeout_ms = MIN_TIMEOUT_MS;
    g_mutex_init(&lookup->preparing);
    return lookup;
}

void lookup_free(struct lookup *lookup)
{
    g_hash_table_destroy(lookup->handles);
    g_clear_pointer(&lookup->client, kafka_client_close);
    g_mutex_clear(&lookup->preparing);
    g_free(lookup);
}

static bool needs_new_client(const struct lookup *lookup, const GPtrArray *names, bool is_urgent)
{
    guint kept = 0;

    for (guint i = 0; i < names->len; i++)
        kept += g_hash_table_contains(lookup->handles, names->pdata[i]);
    return !lookup->client || names->len - kept > FEW_HANDLES ||
           g_hash_table_size(lookup->handles) - kept > kept + FEW_HANDLES ||
           (kept > 0 && !is_urgent && g_hash_table_contains(lookup->handles, no_topic));
}

static rd_kafka_t *open_client(struct lookup *lookup, struct error *err)
{
    rd_kafka_conf_t *conf = kafka_configure(lookup->settings, NULL, err);

    if (conf) {
        rd_kafka_conf_set_error_cb(conf, note_complaint);
        rd_kafka_conf_set_socket_cb(conf, open_socket);
        rd_kafka_conf_set_opaque(conf, lookup);
    }
    return kafka_client_open(lookup->settings, RD_KAFKA_PRODUCER, conf, err);
}

static void add_handle(struct lookup *lookup, const char *name)
{
    if (g_hash_table_contains(lookup->handles, name))
        return;
    rd_kafka_topic_t *handle = rd_kafka_topic_new(lookup->client, name, NULL);

    if (handle)
        g_hash_table_insert(lookup->handles, g_strdup(name), handle);
}

/* The old client stays if there can be no new one. It is closed without the lock, which it may wait for. */
bool lookup_prepare(struct lookup *lookup, const GPtrArray *names, bool is_urgent, struct error *err)
{
    rd_kafka_t *old = NULL;

    g_mutex_lock(&lookup->preparing);
    rd_kafka_t *client = needs_new_client(lookup, names, is_urgent) ? open_client(lookup, err) : NULL;

    if (client) {
        g_hash_table_remove_all(lookup->handles);
        old = lookup->client;
        lookup->client = client;
    }
    for (guint i = 0; lookup->client && i < names->len; i++)
        add_handle(lookup, names->pdata[i]);
    g_mutex_unlock(&lookup->preparing);
    g_clear_pointer(&old, kafka_client_close);
    return lookup->client != NULL;
}

static void explain(const struct lookup *lookup, rd_kafka_resp_err_t code, struct error *err)
{
    const struct kafka_settings *kafka = &lookup->settings->kafka;

    if (shortage_is_in(lookup->complaint, err) || shortage_of_descriptors(err) ||
        renewer_is_failing(kafka, err))
        return;
    error_set(err, ERROR_UNAVAILABLE, "cannot reach Kafka: %s",
              *lookup->complaint ? lookup->complaint : rd_kafka_err2str(code));
    if (!lookup->complaint_is_specific)
        error_hint(err, "check kafka.brokers, the security protocol, and that the brokers are up");
    else
        error_hint(err, "check %sthe login and the certificates in kafka.properties",
                   kafka->token_command ? "the token of kafka.token_command, and "
                   : kafka->token_file  ? "the token in kafka.token_file, and "
                                        : "");

    /* Kafka 4 answers an old librdkafka's SCRAM as it does a wrong password, and librdkafka does not show a
     * broker's version. So neither cause can be ruled out. */
    if (rd_kafka_version() < SCRAM_FIXED_VERSION && strstr(lookup->complaint, "invalid credentials") &&
        strstr(lookup->complaint, "SCRAM"))
        error_hint(
            err,
            "check sasl.username and sasl.password; if they are right, the cause is that librdkafka %s "
            "cannot log in to Kafka 4 with SCRAM: use librdkafka 2.6.1 or later, as in our archive, or "
            "another mechanism",
            rd_kafka_version_str());
}

const struct rd_kafka_metadata *lookup_run(struct lookup *lookup, struct error *err)
{
    const struct rd_kafka_metadata *metadata = NULL;
    int64_t began_ms = clock_ms();

    if (g_hash_table_size(lookup->handles) == 0)
        add_handle(lookup, no_topic);
    rd_kafka_resp_err_t code = rd_kafka_metadata(lookup->client, 0, NULL, &metadata, lookup->timeout_ms);

    rd_kafka_poll(lookup->client, 0);
    if (code) {
        if (code == RD_KAFKA_RESP_ERR__TIMED_OUT)
            lookup->timeout_ms = MIN(2 * lookup->timeout_ms, MAX_TIMEOUT_MS);
        explain(lookup, code, err);
        return NULL;
    }
    lookup->complaint[0] = '\0';
    lookup->complaint_is_specific = false;
    lookup->timeout_ms = (int)CLAMP(4 * (clock_ms() - began_ms), MIN_TIMEOUT_MS, MAX_TIMEOUT_MS);
    return metadata;
}
