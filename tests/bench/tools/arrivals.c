/* Reads a topic to its end and prints, as JSON, how it differs from the events 0 to EVENTS - 1, each once,
 * whole and in its key's order; and the times at which the broker took the first and the last. */
#include "clients.h"

#include <err.h>
#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    SILENCE_MS = 60000
};

struct tally {
    int64_t events, keys, payload_bytes;
    bool *seen;
    int64_t *latest; /* by key */
    int64_t arrived, repeated, reordered, foreign;
    int64_t first_ms, last_ms;
};

static void count(struct tally *tally, const rd_kafka_message_t *message)
{
    int64_t number = event_number(message);
    int64_t time_ms = rd_kafka_message_timestamp(message, NULL);

    if (number < 0 || number >= tally->events || (int64_t)message->len != tally->payload_bytes) {
        tally->foreign++;
        return;
    }
    if (tally->seen[number]) {
        tally->repeated++;
        return;
    }
    int64_t *latest = &tally->latest[number % tally->keys];

    tally->seen[number] = true;
    tally->arrived++;
    tally->reordered += number < *latest;
    *latest = MAX(*latest, number);
    tally->first_ms = MIN(tally->first_ms, time_ms);
    tally->last_ms = MAX(tally->last_ms, time_ms);
}

int main(int argc, char **argv)
{
    if (argc != 6)
        errx(2, "usage: BROKERS TOPIC EVENTS KEYS PAYLOAD_BYTES");
    struct tally tally = {
        .events = number_argument(argv[3]),
        .keys = number_argument(argv[4]),
        .payload_bytes = number_argument(argv[5]),
        .first_ms = INT64_MAX,
    };
    int unfinished;
    rd_kafka_t *consumer = consumer_open(argv[1], argv[2], RD_KAFKA_OFFSET_BEGINNING, &unfinished);

    tally.seen = g_new0(bool, tally.events);
    tally.latest = g_new0(int64_t, tally.keys);
    while (unfinished > 0) {
        rd_kafka_message_t *message = rd_kafka_consumer_poll(consumer, SILENCE_MS);

        if (!message)
            errx(1, "the broker stopped answering");
        if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
            unfinished--;
        else if (message->err)
            errx(1, "%s", rd_kafka_message_errstr(message));
        else
            count(&tally, message);
        rd_kafka_message_destroy(message);
    }
    printf("{\"missing\": %" PRId64 ", \"repeated\": %" PRId64 ", \"reordered\": %" PRId64
           ", \"foreign\": %" PRId64 ", \"first_ms\": %" PRId64 ", \"last_ms\": %" PRId64 "}\n",
           tally.events - tally.arrived, tally.repeated, tally.reordered, tally.foreign, tally.first_ms,
           tally.last_ms);
    g_free(tally.seen);
    g_free(tally.latest);
    rd_kafka_destroy_flags(consumer, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    return 0;
}
