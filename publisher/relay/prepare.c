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

static bool encode(struct relay *relay, struct delivery *delivery, struct error *fault)
{
    if (!format_render(delivery->route, &delivery->event, &relay->admit.message, fault))
        return false;
    keep_message(relay, delivery);
    return true;
}

void prepare(struct relay *relay, struct delivery *delivery)
{
    struct error fault;

    if ((delivery->reference.is_dead_letter ? encode_dead_letter : encode)(relay, delivery, &fault))
        return;
    delivery->verdict = VERDICT_REJECTED;
    delivery->reason = g_strdup(fault.message);
}
