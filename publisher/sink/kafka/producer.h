/* One life of a librdkafka producer: it sends deliveries, and turns their reports into verdicts.
 * Only for sink/kafka/. One thread owns it. */
#pragma once

#include "sink/kafka/client.h"
#include "sink/kafka/kafka.h"

struct producer {
    const struct kafka_sink_options *options;
    rd_kafka_t *client;
    unsigned generation; /* the cluster's, when this life began */
    GHashTable *topics;  /* name -> handle */
    int64_t second;
    int new_handles; /* asked for in that second */
    GString *key;    /* room to decode one in */

    /* Some brokers answer a request that is too large by closing the connection. */
    bool has_large_batches;
    GHashTable *large;          /* the deliveries in flight whose request may be that large */
    _Atomic int closed_sockets; /* since one of them was delivered, or there was none */

    GQueue in_flight;    /* of deliveries */
    GPtrArray *reported; /* those that have a verdict, for the owner to take */
    bool failed;         /* some delivery was not delivered, or the client has given up */
    struct error fatal;  /* why it gave up, if it did */
    bool is_short;       /* that is a shortage of our own */
};

/* `fixed` is as for kafka_configure. The waker, unless NULL, is woken when there are reports to poll. */
struct producer *producer_open(const struct kafka_sink_options *options, const struct property *fixed,
                               struct waker *waker, struct error *err);

/* Deliveries that are still in flight are not touched again. */
void producer_close(struct producer *producer);

/* Whether a topic's partitions have changed in its life, so that it would put keys in the wrong places. */
bool producer_is_outdated(const struct producer *producer);

void producer_send(struct producer *producer, struct delivery *delivery);
void producer_poll(struct producer *producer, int timeout_ms);

/* Reports a delivery as VERDICT_RETURNED without sending it. */
void producer_return(struct producer *producer, struct delivery *delivery);

/* Gives the delivery VERDICT_UNAVAILABLE, with the reason. */
void producer_blame_topic(struct delivery *delivery, const char *why);

/* Winds up at once, and blames the topics of the deliveries that were still in flight. */
void producer_abandon(struct producer *producer, const char *why);

/* Sends nothing more, waits some time for the requests that have left, and reports every delivery. */
void producer_wind_up(struct producer *producer, int patience_ms);
