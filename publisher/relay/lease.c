/* Leases the events that are being sent, so that operators and other programs leave them alone. */
#include "relay/parts.h"

enum {
    RENEW_MS = 250
};

bool relay_leases_events(const struct settings *settings)
{
    return settings->publisher.distributed || settings->retention.processed_ms != 0 ||
           settings->publisher.delivery == DELIVERY_EXACTLY_ONCE || settings_have_schema_route(settings);
}

static bool lease(struct relay *relay, const GPtrArray *deliveries, const char *transaction,
                  GPtrArray *refused, struct error *err)
{
    int64_t now_ms = MAX(relay_now_ms(relay), 1);

    for (guint i = 0; i < deliveries->len; i++) {
        struct delivery *delivery = deliveries->pdata[i];

        delivery->may_be_leased = true;
        delivery->leased_ms = now_ms;
    }
    return deliveries->len == 0 || relay->source->lease(relay->source, deliveries, transaction, refused, err);
}

static void refuse(void *pointer, void *verdict)
{
    struct delivery *delivery = pointer;

    delivery->verdict = (enum verdict)GPOINTER_TO_INT(verdict);
    delivery->leased_ms = 0;
}

/* An event that is locked, or was cancelled or changed since it was read, is not sent. It stops its own
 * stream, and nothing else. A transaction's events are leased later, when it is known which transaction it
 * is. */
bool lease_admitted(struct relay *relay, GPtrArray *admitted, struct error *err)
{
    g_autoptr(GPtrArray) wanted = g_ptr_array_sized_new(admitted->len);
    g_autoptr(GPtrArray) refused = g_ptr_array_new();
    /* Locked rows that are found only at their marks stay in memory, so once there are some, look first. */
    bool is_wanted = relay_leases_events(relay->settings) || relay->settle.locked->len > 0;

    for (guint i = 0; is_wanted && i < admitted->len; i++) {
        struct delivery *delivery = admitted->pdata[i];

        if (delivery->verdict == VERDICT_NONE && (delivery->to->is_http || !relay->sinks[SINK_KAFKA]->begin))
            g_ptr_array_add(wanted, delivery);
    }
    bool done = lease(relay, wanted, NULL, refused, err);

    g_ptr_array_foreach(done ? refused : wanted, refuse,
                        GINT_TO_POINTER(done ? VERDICT_LOCKED : VERDICT_RETURNED));
    return done;
}

/* Order: an event that is refused takes the later ones of its stream out of the transaction with it. */
static void withdraw(GPtrArray *deliveries, GPtrArray *withdrawn)
{
    const struct stream *broken = NULL;
    guint kept = 0;

    for (guint i = 0; i < deliveries->len; i++) {
        struct delivery *delivery = deliveries->pdata[i];

        if (delivery->verdict == VERDICT_LOCKED)
            broken = delivery->stream;
        else if (delivery->stream == broken)
            refuse(delivery, GINT_TO_POINTER(VERDICT_RETURNED));
        if (delivery->stream == broken)
            g_ptr_array_add(withdrawn, delivery);
        else
            deliveries->pdata[kept++] = delivery;
    }
    g_ptr_array_set_size(deliveries, (int)kept);
}

static void withdraw_all(GPtrArray *deliveries, GPtrArray *withdrawn)
{
    g_ptr_array_foreach(deliveries, refuse, GINT_TO_POINTER(VERDICT_RETURNED));
    g_ptr_array_extend(withdrawn, deliveries, NULL, NULL);
    g_ptr_array_set_size(deliveries, 0);
}

/* Moves what cannot be leased from `deliveries`, in which a stream's events follow each other, to
 * `withdrawn`. */
bool lease_for_transaction(struct relay *relay, GPtrArray *deliveries, const char *transaction,
                           GPtrArray *withdrawn, struct error *err)
{
    for (;;) {
        g_autoptr(GPtrArray) refused = g_ptr_array_new();

        if (!lease(relay, deliveries, transaction, refused, err)) {
            if (error_is_locked_out(err))
                withdraw_all(deliveries, withdrawn);
            return false;
        }
        if (refused->len == 0)
            return true;
        g_ptr_array_foreach(refused, refuse, GINT_TO_POINTER(VERDICT_LOCKED));
        withdraw(deliveries, withdrawn);
    }
}

bool lease_renew(struct relay *relay, struct error *err)
{
    int64_t now_ms = relay_now_ms(relay);

    if (now_ms < relay->send.renew_ms)
        return true;
    g_autoptr(GPtrArray) old = g_ptr_array_new();
    g_autoptr(GPtrArray) refused = g_ptr_array_new();
    GHashTableIter iterator;
    void *key;

    relay->send.renew_ms = now_ms + RENEW_MS;
    g_hash_table_iter_init(&iterator, relay->deliveries);
    while (g_hash_table_iter_next(&iterator, &key, NULL)) {
        const struct delivery *delivery = key;

        if (delivery->leased_ms && now_ms - delivery->leased_ms >= relay->settings->publisher.lease_ms / 2)
            g_ptr_array_add(old, key);
    }
    return lease(relay, old, NULL, refused, err);
}
