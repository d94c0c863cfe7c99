/* One life of a librdkafka producer: it renders and sends parcels, and turns their reports into verdicts.
 * Only for sink/. One thread owns it. */
#pragma once

#include "core/format.h"
#include "sink/kafka.h"
#include "sink/kafka_client.h"

struct producer {
    const struct kafka_sink_options *options;
    rd_kafka_t *client;
    GHashTable *topics; /* name -> handle */
    GString *key;       /* room to decode one in */
    struct message message;

    GQueue in_flight;    /* of parcels */
    GPtrArray *reported; /* those that have a verdict, for the owner to take */
    bool failed;         /* some parcel was not delivered, or the client has given up */
    struct error fatal;  /* why it gave up, if it did */
};

/* `fixed` is as for kafka_configure. The waker, unless NULL, is woken when there are reports to poll. */
struct producer *producer_open(const struct kafka_sink_options *options, const char *const *fixed,
                               struct waker *waker, struct error *err);

/* Parcels that are still in flight are not touched again. */
void producer_close(struct producer *producer);

void producer_send(struct producer *producer, struct parcel *parcel);
void producer_poll(struct producer *producer, int timeout_ms);

/* Reports a parcel as VERDICT_RETURNED without sending it. */
void producer_return(struct producer *producer, struct parcel *parcel);

/* Gives the parcel VERDICT_UNAVAILABLE, with the reason. */
void producer_blame_topic(struct parcel *parcel, const char *why);

/* Winds up at once, and blames the topics of the parcels that were still in flight. */
void producer_abandon(struct producer *producer, const char *why);

/* Sends nothing more, waits some time for the requests that have left, and reports every parcel. */
void producer_wind_up(struct producer *producer, int patience_ms);
