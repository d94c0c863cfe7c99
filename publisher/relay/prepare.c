/* Encodes a delivery, in its route's format or as a dead letter. */
#include "relay/parts.h"

static void keep_message(struct relay *relay, struct delivery *delivery)
{
    delivery->encoded =
        encoded_new(&relay->admit.message, &delivery->event, relay->settings->database.columns.key_format);
    delivery->size += delivery->encoded->size;
    relay->memory.bytes += delivery->encoded->size;
}

/* It carries the payload as it is stored, since the route's format may be what failed. */
static bool encode_dead_letter(struct relay *relay, struct delivery *delivery, struct error *fault)
{
    struct message *message = &relay->admit.message;
    g_autofree char *attempts = g_strdup_printf("%d", delivery->attempts);

    if (!format_render(&(struct route){.format = FORMAT_PLAIN}, &delivery->event, message, fault))
        return false;
    headers_set(message->headers, "dead_letter_destination", delivery->bound_for);
    headers_set(message->headers, "dead_letter_error", delivery->error ?: "");
    headers_set(message->headers, "dead_letter_attempts", attempts);
    keep_message(relay, delivery);
    return true;
}

/* An event keeps its schema: the id is stored with its lease, so that a repeat has the same bytes. A schema
 * that cannot be had is no fault of the event's, and costs no attempt. */
static enum verdict apply_schema(struct relay *relay, struct delivery *delivery, struct error *why)
{
    struct message *message = &relay->admit.message;
    g_autoptr(schema_reference) schema = NULL;
    enum readiness readiness = relay->registry->find(relay->registry, delivery->route, delivery->destination,
                                                     delivery->schema_id, &schema, why);

    if (readiness != READINESS_READY)
        return readiness == READINESS_UNKNOWN ? VERDICT_EARLY : VERDICT_UNAVAILABLE;
    if (!schema_encode(schema, &delivery->event, message->envelope, why))
        return VERDICT_REJECTED;
    g_assert(delivery->reference.is_branch &&
             (!delivery->schema_id || delivery->schema_id == schema_id(schema)));
    delivery->schema_id = schema_id(schema);
    message->value = message->envelope->str;
    message->value_size = message->envelope->len;
    return VERDICT_NONE;
}

static enum verdict encode(struct relay *relay, struct delivery *delivery, struct error *why)
{
    if (delivery->reference.is_dead_letter)
        return encode_dead_letter(relay, delivery, why) ? VERDICT_NONE : VERDICT_REJECTED;
    if (!format_render(delivery->route, &delivery->event, &relay->admit.message, why))
        return VERDICT_REJECTED;
    enum verdict verdict = route_has_schema(delivery->route) && delivery->event.value
                               ? apply_schema(relay, delivery, why)
                               : VERDICT_NONE;

    if (verdict == VERDICT_NONE)
        keep_message(relay, delivery);
    return verdict;
}

void prepare(struct relay *relay, struct delivery *delivery)
{
    struct error why;

    delivery->verdict = encode(relay, delivery, &why);
    if (delivery->verdict == VERDICT_REJECTED) {
        delivery->reason = g_strdup(why.message);
    } else if (delivery->verdict == VERDICT_UNAVAILABLE) {
        delivery->reason = error_text(&why);
        destination_observe(delivery->to, delivery, relay->settings->retry.max_backoff_ms,
                            relay_now_ms(relay));
    }
}
