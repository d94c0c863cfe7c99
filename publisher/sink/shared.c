#include "sink/shared.h"

struct shared_sink {
    struct sink own; /* first */
    struct sink *sink;
    int in_flight;
    GPtrArray *finished;
};

static struct sink *sink_behind(struct sink *own)
{
    return ((struct shared_sink *)own)->sink;
}

static enum readiness check(struct sink *own, const char *destination, struct error *err)
{
    return sink_behind(own)->check(sink_behind(own), destination, err);
}

static bool accepts(struct sink *own, struct error *err)
{
    return sink_behind(own)->accepts(sink_behind(own), err);
}

static void send_delivery(struct sink *own, struct delivery *delivery)
{
    ((struct shared_sink *)own)->in_flight++;
    delivery->from = own;
    sink_behind(own)->send(sink_behind(own), delivery);
}

static void flush(struct sink *own)
{
    sink_behind(own)->flush(sink_behind(own));
}

void shared_sink_serve(struct sink *sink)
{
    g_autoptr(GPtrArray) finished = g_ptr_array_new();

    sink->collect(sink, finished);
    for (guint i = 0; i < finished->len; i++) {
        struct shared_sink *owner = (struct shared_sink *)((struct delivery *)finished->pdata[i])->from;

        g_assert(owner->sink == sink && owner->in_flight > 0);
        owner->in_flight--;
        g_ptr_array_add(owner->finished, finished->pdata[i]);
    }
}

/* Order: a producer is only replaced in a `collect`, which also gives back all that it had. Another relay's
 * may do that. But each relay collects at the start of its turn, and none runs within another's turn. So a
 * relay learns of its failed events, and of the new producer, before it can send again. */
static void collect(struct sink *own, GPtrArray *finished)
{
    struct shared_sink *self = (struct shared_sink *)own;

    shared_sink_serve(self->sink);
    g_ptr_array_extend(finished, self->finished, NULL, NULL);
    g_ptr_array_set_size(self->finished, 0);
    own->replaced = self->sink->replaced;
}

/* The other relays' deliveries may come back too, at no cost to them. */
static void recall(struct sink *own)
{
    sink_behind(own)->recall(sink_behind(own));
}

static void close_sink(struct sink *own)
{
    g_ptr_array_unref(((struct shared_sink *)own)->finished);
    g_free(own);
}

static const char *begin(struct sink *own)
{
    return sink_behind(own)->begin(sink_behind(own));
}

static void commit(struct sink *own, bool is_stored)
{
    sink_behind(own)->commit(sink_behind(own), is_stored);
}

static bool was_committed(struct sink *own, const char *transaction, bool *committed, struct error *err)
{
    return sink_behind(own)->was_committed(sink_behind(own), transaction, committed, err);
}

struct sink *shared_sink_open(struct sink *sink)
{
    struct shared_sink *self = g_new(struct shared_sink, 1);

    *self = (struct shared_sink){.own = {.check = sink->check ? check : NULL,
                                         .accepts = sink->accepts ? accepts : NULL,
                                         .send = send_delivery,
                                         .flush = sink->flush ? flush : NULL,
                                         .collect = collect,
                                         .recall = recall,
                                         .close = close_sink,
                                         .begin = sink->begin ? begin : NULL,
                                         .commit = commit,
                                         .was_committed = was_committed,
                                         .replaced = sink->replaced},
                                 .sink = sink,
                                 .finished = g_ptr_array_new()};
    return &self->own;
}

bool shared_sink_is_empty(const struct sink *shared)
{
    return ((const struct shared_sink *)shared)->in_flight == 0;
}
