/* Opens the sink of a delivery mode, and does what the modes do alike. */
#include "sink/kafka/modes.h"

#include "sink/kafka/transactions.h"

static enum readiness check(struct sink *sink, const char *destination, struct error *err)
{
    struct cluster *cluster = ((struct kafka_sink *)sink)->options.cluster;

    if (destination)
        return cluster_ask(cluster, destination, err);
    return cluster_is_reachable(cluster, err) ? READINESS_READY : READINESS_UNAVAILABLE;
}

static bool was_committed(struct sink *sink, const char *transaction, bool *committed, struct error *err)
{
    struct kafka_sink *self = (struct kafka_sink *)sink;

    return transactions_was_committed(&self->options, self->settled, transaction, committed, err);
}

struct sink *kafka_sink_open(const struct kafka_sink_options *options, const char *deployment)
{
    struct kafka_sink *self =
        options->delivery == DELIVERY_EXACTLY_ONCE ? exactly_once_open(deployment) : at_least_once_open();

    self->options = *options;
    self->settled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    self->sink.check = check;
    self->sink.was_committed = was_committed;
    return &self->sink;
}
