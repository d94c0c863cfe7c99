/* Commits events one by one at a steady rate while it consumes them. It prints, as JSON, each one's
 * microseconds from the commit's return to its arrival. INSERT takes the event's number as $1. */
#include "clients.h"

#include <err.h>
#include <glib.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

enum {
    WRITERS = 8, /* so that one slow commit does not hold the rate down */
    SILENCE_MS = 30000,
};

struct trial {
    const char *insert;
    int64_t events, rate;
    int64_t start_us;
    int64_t *committed_us, *arrived_us;
};

struct writer {
    struct trial *trial;
    PGconn *connection;
    int64_t first;
    pthread_t thread;
};

static void *write_events(void *argument)
{
    struct writer *writer = argument;
    struct trial *trial = writer->trial;

    for (int64_t number = writer->first; number < trial->events; number += WRITERS) {
        int64_t wait_us = trial->start_us + number * G_USEC_PER_SEC / trial->rate - g_get_monotonic_time();
        g_autofree char *text = g_strdup_printf("%" PRId64, number);
        const char *values[] = {text};

        if (wait_us > 0)
            g_usleep(wait_us);
        PQclear(postgres_checked(writer->connection,
                                 PQexecPrepared(writer->connection, "", 1, values, NULL, NULL, 0)));
        trial->committed_us[number] = g_get_monotonic_time();
    }
    return NULL;
}

static rd_kafka_message_t *next_message(rd_kafka_t *consumer)
{
    rd_kafka_message_t *message = rd_kafka_consumer_poll(consumer, SILENCE_MS);

    if (!message)
        errx(1, "events are missing: none has arrived for %d s", SILENCE_MS / 1000);
    if (message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)
        errx(1, "%s", rd_kafka_message_errstr(message));
    return message;
}

static rd_kafka_t *consume_from_end(const char *brokers, const char *topic)
{
    int behind;
    rd_kafka_t *consumer = consumer_open(brokers, topic, RD_KAFKA_OFFSET_END, &behind);

    for (; behind > 0; behind--)
        rd_kafka_message_destroy(next_message(consumer));
    return consumer;
}

static void await_events(struct trial *trial, rd_kafka_t *consumer)
{
    for (int64_t missing = trial->events; missing > 0;) {
        rd_kafka_message_t *message = next_message(consumer);
        int64_t number = message->err ? -1 : event_number(message);

        if (number >= 0 && number < trial->events && !trial->arrived_us[number]) {
            trial->arrived_us[number] = g_get_monotonic_time();
            missing--;
        }
        rd_kafka_message_destroy(message);
    }
}

static void print_trial(const struct trial *trial)
{
    printf("{\"written_us\": %" PRId64 ", \"latencies_us\": [",
           trial->committed_us[trial->events - 1] - trial->start_us);
    for (int64_t number = 0; number < trial->events; number++)
        printf("%s%" PRId64, number ? "," : "", trial->arrived_us[number] - trial->committed_us[number]);
    puts("]}");
}

int main(int argc, char **argv)
{
    if (argc != 7)
        errx(2, "usage: DATABASE_URL INSERT BROKERS TOPIC EVENTS EVENTS_PER_SECOND");
    struct trial trial = {
        .insert = argv[2], .events = number_argument(argv[5]), .rate = number_argument(argv[6])};
    struct writer writers[WRITERS];

    trial.committed_us = g_new0(int64_t, trial.events);
    trial.arrived_us = g_new0(int64_t, trial.events);
    for (int i = 0; i < WRITERS; i++) {
        PGconn *connection = postgres_connect(argv[1]);

        PQclear(postgres_checked(connection, PQprepare(connection, "", trial.insert, 0, NULL)));
        writers[i] = (struct writer){.trial = &trial, .connection = connection, .first = i};
    }
    rd_kafka_t *consumer = consume_from_end(argv[3], argv[4]);

    trial.start_us = g_get_monotonic_time();
    for (int i = 0; i < WRITERS; i++)
        if (pthread_create(&writers[i].thread, NULL, write_events, &writers[i]))
            errx(1, "cannot start a thread");
    await_events(&trial, consumer);
    for (int i = 0; i < WRITERS; i++) {
        pthread_join(writers[i].thread, NULL);
        PQfinish(writers[i].connection);
    }
    print_trial(&trial);
    g_free(trial.committed_us);
    g_free(trial.arrived_us);
    rd_kafka_destroy_flags(consumer, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    return 0;
}
