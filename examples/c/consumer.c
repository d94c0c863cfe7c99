/* Adds each order to a projection exactly once, and prints the inbox's answer to each delivery.
 *
 *   consumer postgresql:///reports localhost:9092 orders monthly */
#include "database.h"

#include <librdkafka/rdkafka.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char accept_event[] = "SELECT inbox_accept($1, $3, $4, $2::bytea)";
static const char add_order[] =
    "INSERT INTO sales (projection, orders, total) "
    "VALUES ($1, 1, (convert_from($2, 'UTF8')::jsonb ->> 'total')::numeric) "
    "ON CONFLICT (projection) DO UPDATE SET orders = sales.orders + 1, total = sales.total + excluded.total";

static volatile sig_atomic_t stopping;

static void stop(int number)
{
    stopping = number;
}

/* librdkafka ends each header's value with a zero byte. */
static const char *header(const rd_kafka_message_t *message, const char *name)
{
    rd_kafka_headers_t *headers = NULL;
    const void *value = NULL;
    size_t size = 0;

    if (rd_kafka_message_headers(message, &headers) || rd_kafka_header_get_last(headers, name, &value, &size))
        return NULL;
    return value;
}

/* The inbox's mark and the effect commit together, or neither does. */
static bool apply(PGconn *db, const char *projection, const rd_kafka_message_t *message,
                  char answer[ANSWER_SIZE])
{
    const char *values[] = {projection, message->payload, header(message, "ce_source"),
                            header(message, "ce_id")};
    const int sizes[] = {0, (int)message->len, 0, 0};
    const int binary[] = {0, 1, 0, 0};

    if (!run(db, "BEGIN") ||
        !succeeded(db, PQexecParams(db, accept_event, 4, NULL, values, sizes, binary, 0), answer))
        return false;
    if (strcmp(answer, "new") == 0 &&
        !succeeded(db, PQexecParams(db, add_order, 2, NULL, values, sizes, binary, 0), NULL))
        return false;
    return run(db, "COMMIT");
}

static bool take_message(PGconn *db, const char *projection, const rd_kafka_message_t *message)
{
    char answer[ANSWER_SIZE] = "";

    if (message->err) {
        fprintf(stderr, "%s\n", rd_kafka_message_errstr(message));
        return true;
    }
    if (!apply(db, projection, message, answer))
        return false;

    /* Only after the commit: a crash in between repeats the delivery, and the inbox catches that. */
    rd_kafka_offset_store(message->rkt, message->partition, message->offset);
    return puts(answer) >= 0 && fflush(stdout) == 0;
}

static rd_kafka_t *open_consumer(const char *brokers, const char *group)
{
    char host[256] = "";
    char failure[512];
    const char *const properties[][2] = {
        {"bootstrap.servers", brokers},    {"group.id", group},
        {"group.instance.id", host}, /* a restart gets its partitions back at once */
        {"auto.offset.reset", "earliest"}, {"enable.auto.offset.store", "false"},
    };
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    bool fine = true;

    gethostname(host, sizeof host - 1);
    for (size_t i = 0; fine && i < sizeof properties / sizeof *properties; i++)
        fine = !rd_kafka_conf_set(conf, properties[i][0], properties[i][1], failure, sizeof failure);

    rd_kafka_t *consumer = fine ? rd_kafka_new(RD_KAFKA_CONSUMER, conf, failure, sizeof failure) : NULL;
    if (!consumer) {
        fprintf(stderr, "%s\n", failure);
        rd_kafka_conf_destroy(conf);
    }
    return consumer;
}

static bool subscribe(rd_kafka_t *consumer, const char *topic)
{
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);

    rd_kafka_poll_set_consumer(consumer);
    rd_kafka_topic_partition_list_add(topics, topic, RD_KAFKA_PARTITION_UA);

    rd_kafka_resp_err_t failure = rd_kafka_subscribe(consumer, topics);
    if (failure)
        fprintf(stderr, "%s\n", rd_kafka_err2str(failure));
    rd_kafka_topic_partition_list_destroy(topics);
    return !failure;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: consumer DATABASE_URL BROKERS TOPIC PROJECTION\n", stderr);
        return 2;
    }
    signal(SIGINT, stop);
    signal(SIGTERM, stop);

    const char *projection = argv[4];
    PGconn *db = connect_to(argv[1]);
    rd_kafka_t *consumer = db ? open_consumer(argv[2], projection) : NULL;
    bool fine = consumer && subscribe(consumer, argv[3]);

    while (fine && !stopping) {
        rd_kafka_message_t *message = rd_kafka_consumer_poll(consumer, 200);

        if (message) {
            fine = take_message(db, projection, message);
            rd_kafka_message_destroy(message);
        }
    }
    if (consumer) {
        rd_kafka_consumer_close(consumer);
        rd_kafka_destroy(consumer);
    }
    PQfinish(db);
    return fine ? EXIT_SUCCESS : EXIT_FAILURE;
}
