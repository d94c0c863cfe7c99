/* The relay that most articles describe, at its best: each of four workers locks 100 rows with SKIP LOCKED,
 * sends them, flushes, marks them and commits. It ends when the classic table has no pending row. */
#include "clients.h"

#include <err.h>
#include <glib.h>
#include <pthread.h>
#include <stdbool.h>

enum {
    WORKERS = 4,
    FLUSH_TIMEOUT_MS = 60000,
};

enum column {
    ID,
    EVENT_TYPE,
    CREATED_AT,
    KEY,
    PAYLOAD,
};

static const char LOCK[] = "SELECT id, event_type, created_at, partition_key, payload FROM outbox_messages "
                           "WHERE status = 0 ORDER BY created_at LIMIT 100 FOR UPDATE SKIP LOCKED";
static const char MARK[] = "UPDATE outbox_messages SET status = 1, processed_at = now() "
                           "WHERE id = ANY ($1::uuid[])";

struct job {
    const char *url, *brokers, *topic;
};

static void check_report(rd_kafka_t *producer G_GNUC_UNUSED, const rd_kafka_message_t *message,
                         void *context G_GNUC_UNUSED)
{
    if (message->err)
        errx(1, "%s", rd_kafka_err2str(message->err));
}

static rd_kafka_t *open_producer(const struct job *job)
{
    /* Flushing cuts the linger short, so a long one only makes the record batches whole. */
    /* clang-format off */
    const char *const properties[] = {
        "enable.idempotence", "true",
        "acks", "all",
        "partitioner", "murmur2_random",
        "linger.ms", "100",
        NULL,
    };
    /* clang-format on */
    rd_kafka_conf_t *conf = client_configure(job->brokers, properties);

    rd_kafka_conf_set_dr_msg_cb(conf, check_report);
    return client_open(RD_KAFKA_PRODUCER, conf);
}

static void send_row(rd_kafka_t *producer, rd_kafka_topic_t *topic, const PGresult *rows, int row)
{
    rd_kafka_resp_err_t failure = rd_kafka_producev(
        producer, RD_KAFKA_V_RKT(topic),
        RD_KAFKA_V_KEY(PQgetvalue(rows, row, KEY), PQgetlength(rows, row, KEY)),
        RD_KAFKA_V_VALUE(PQgetvalue(rows, row, PAYLOAD), PQgetlength(rows, row, PAYLOAD)),
        RD_KAFKA_V_HEADER("id", PQgetvalue(rows, row, ID), -1),
        RD_KAFKA_V_HEADER("event_type", PQgetvalue(rows, row, EVENT_TYPE), -1),
        RD_KAFKA_V_HEADER("created_at", PQgetvalue(rows, row, CREATED_AT), -1), RD_KAFKA_V_END);

    if (failure)
        errx(1, "%s", rd_kafka_err2str(failure));
}

static bool relay_batch(PGconn *db, rd_kafka_t *producer, rd_kafka_topic_t *topic)
{
    PQclear(postgres_checked(db, PQexec(db, "BEGIN")));
    PGresult *rows = postgres_checked(db, PQexecPrepared(db, "lock", 0, NULL, NULL, NULL, 0));
    g_autoptr(GString) ids = g_string_new("{");
    int count = PQntuples(rows);

    for (int row = 0; row < count; row++) {
        send_row(producer, topic, rows, row);
        g_string_append(g_string_append(ids, row ? "," : ""), PQgetvalue(rows, row, ID));
    }
    if (rd_kafka_flush(producer, FLUSH_TIMEOUT_MS))
        errx(1, "the broker stopped answering");
    const char *values[] = {g_string_append(ids, "}")->str};

    PQclear(postgres_checked(db, PQexecPrepared(db, "mark", 1, values, NULL, NULL, 0)));
    PQclear(postgres_checked(db, PQexec(db, "COMMIT")));
    PQclear(rows);
    return count > 0;
}

static void *work(void *argument)
{
    const struct job *job = argument;
    PGconn *db = postgres_connect(job->url);
    rd_kafka_t *producer = open_producer(job);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(producer, job->topic, NULL);

    /* Like outbox, it does not wait for the disk: a lost mark only repeats an event. */
    PQclear(postgres_checked(db, PQexec(db, "SET synchronous_commit = off")));
    PQclear(postgres_checked(db, PQprepare(db, "lock", LOCK, 0, NULL)));
    PQclear(postgres_checked(db, PQprepare(db, "mark", MARK, 0, NULL)));
    while (relay_batch(db, producer, topic))
        continue;
    rd_kafka_topic_destroy(topic);
    rd_kafka_destroy(producer);
    PQfinish(db);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: DATABASE_URL BROKERS TOPIC");
    struct job job = {.url = argv[1], .brokers = argv[2], .topic = argv[3]};
    pthread_t workers[WORKERS];

    for (int i = 0; i < WORKERS; i++)
        if (pthread_create(&workers[i], NULL, work, &job))
            errx(1, "cannot start a thread");
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    return 0;
}
