#include "tracing/span.h"

#include "base/text.h"
#include "tracing/protobuf.h"

#include <string.h>

/* Field numbers, and then values of enums, from OTLP's trace.proto, resource.proto and common.proto. */
enum {
    REQUEST_RESOURCE_SPANS = 1,
    RESOURCE_SPANS_RESOURCE = 1,
    RESOURCE_SPANS_SCOPE_SPANS = 2,
    RESOURCE_ATTRIBUTES = 1,
    SCOPE_SPANS_SCOPE = 1,
    SCOPE_SPANS_SPANS = 2,
    SCOPE_NAME = 1,
    SCOPE_VERSION = 2,
    SPAN_TRACE_ID = 1,
    SPAN_ID = 2,
    SPAN_TRACE_STATE = 3,
    SPAN_PARENT_ID = 4,
    SPAN_NAME = 5,
    SPAN_KIND = 6,
    SPAN_START = 7,
    SPAN_END = 8,
    SPAN_ATTRIBUTES = 9,
    SPAN_STATUS = 15,
    STATUS_MESSAGE = 2,
    STATUS_CODE = 3,
    ATTRIBUTE_KEY = 1,
    ATTRIBUTE_VALUE = 2,
    VALUE_STRING = 1,
    VALUE_BOOL = 2,
    VALUE_INT = 3,

    KIND_PRODUCER = 4,
    CODE_ERROR = 2,
};

enum {
    MAX_CHARACTERS = 512,
    USUAL_SPAN_BYTES = 500,
    FLAG_SAMPLED = 1,
};

struct parent {
    uint8_t version;
    uint8_t trace_id[16];
    uint8_t id[8];
    uint8_t flags;
};

static int hex_digit(char digit)
{
    return g_ascii_isupper(digit) ? -1 : g_ascii_xdigit_value(digit);
}

/* Reads `size` bytes in lower-case hex, and the "-" after them unless the text ends there. */
static bool take_hex(const char **text, uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++, *text += 2) {
        int high = hex_digit((*text)[0]);
        int low = high < 0 ? -1 : hex_digit((*text)[1]);

        if (low < 0)
            return false;
        bytes[i] = (uint8_t)(high << 4 | low);
    }
    return **text == '\0' || *(*text)++ == '-';
}

/* As W3C Trace Context has it: no id is all zero, and only a later version may go on after the flags. */
static bool read_parent(struct message_header header, struct parent *parent)
{
    static const struct parent zero;
    const char *text = header.value;

    return text && take_hex(&text, &parent->version, 1) &&
           take_hex(&text, parent->trace_id, sizeof parent->trace_id) &&
           take_hex(&text, parent->id, sizeof parent->id) && take_hex(&text, &parent->flags, 1) &&
           parent->version != 0xff && (parent->version > 0 || header.value_size == 2 * sizeof *parent + 3) &&
           memcmp(parent->trace_id, zero.trace_id, sizeof zero.trace_id) != 0 &&
           memcmp(parent->id, zero.id, sizeof zero.id) != 0;
}

/* A collector refuses a whole request for one string that is not UTF-8. Cutting bounds the queue's bytes. */
static void put_text(GString *out, int field, const char *text)
{
    size_t size = strlen(text);
    bool is_fit = size <= MAX_CHARACTERS && g_utf8_validate_len(text, size, NULL);
    g_autofree char *cut = is_fit ? NULL : text_cut(text, MAX_CHARACTERS);

    protobuf_bytes(out, field, cut ?: text, cut ? strlen(cut) : size);
}

/* Nothing for a NULL `text`. */
static void put_attribute(GString *out, int field, const char *key, const char *text)
{
    if (!text)
        return;
    size_t attribute = protobuf_begin(out, field);

    put_text(out, ATTRIBUTE_KEY, key);
    size_t value = protobuf_begin(out, ATTRIBUTE_VALUE);

    put_text(out, VALUE_STRING, text);
    protobuf_end(out, value);
    protobuf_end(out, attribute);
}

static void put_number(GString *out, const char *key, int kind, int64_t number)
{
    size_t attribute = protobuf_begin(out, SPAN_ATTRIBUTES);

    put_text(out, ATTRIBUTE_KEY, key);
    size_t value = protobuf_begin(out, ATTRIBUTE_VALUE);

    protobuf_varint(out, kind, (uint64_t)number);
    protobuf_end(out, value);
    protobuf_end(out, attribute);
}

static void put_place(GString *out, const struct delivery *delivery)
{
    char partition[sizeof "2147483647"];

    if (delivery->partition < 0)
        return;
    g_snprintf(partition, sizeof partition, "%d", delivery->partition);
    put_attribute(out, SPAN_ATTRIBUTES, "messaging.destination.partition.id", partition);
    if (delivery->offset >= 0)
        put_number(out, "messaging.kafka.offset", VALUE_INT, delivery->offset);
}

static void put_failure(GString *out, const char *failure, const struct delivery *delivery)
{
    char status[sizeof "2147483647"];

    g_snprintf(status, sizeof status, "%d", delivery->status);
    put_attribute(out, SPAN_ATTRIBUTES, "error.type",
                  delivery->status > 0                    ? status
                  : delivery->verdict == VERDICT_REJECTED ? "rejected"
                                                          : "no_answer");
    size_t start = protobuf_begin(out, SPAN_STATUS);

    put_text(out, STATUS_MESSAGE, failure);
    protobuf_varint(out, STATUS_CODE, CODE_ERROR);
    protobuf_end(out, start);
}

/* No span has the key, a header or the payload: `outbox erase` could not take them back from a collector. */
static void put_sending(GString *out, const struct span *span, const struct delivery *delivery)
{
    const char *destination = delivery->destination;
    bool is_kafka = !delivery->route->url || delivery->reference.is_dead_letter;
    g_autofree char *name = g_strconcat("send ", destination, NULL);

    put_text(out, SPAN_NAME, name);
    protobuf_varint(out, SPAN_KIND, KIND_PRODUCER);
    put_attribute(out, SPAN_ATTRIBUTES, "messaging.system", is_kafka ? "kafka" : "http");
    put_attribute(out, SPAN_ATTRIBUTES, "messaging.operation.name", "send");
    put_attribute(out, SPAN_ATTRIBUTES, "messaging.operation.type", "send");
    put_attribute(out, SPAN_ATTRIBUTES, "messaging.destination.name", destination);
    put_attribute(out, SPAN_ATTRIBUTES, "messaging.message.id", delivery->event.id);
    put_attribute(out, SPAN_ATTRIBUTES, "outbox.name", span->outbox);
    put_attribute(out, SPAN_ATTRIBUTES, "outbox.event_type", delivery->event.event_type);
    put_number(out, "outbox.failed_attempts", VALUE_INT, delivery->attempts);
    if (is_kafka && delivery->encoded && !delivery->encoded->value)
        put_number(out, "messaging.kafka.message.tombstone", VALUE_BOOL, true);
    if (span->failure)
        put_failure(out, span->failure, delivery);
    else if (is_kafka)
        put_place(out, delivery);
}

GString *span_encode(const struct span *span, const struct delivery *delivery)
{
    g_autoptr(GArray) headers = g_array_new(FALSE, FALSE, sizeof(struct message_header));
    g_autoptr(GString) storage = g_string_new(NULL);
    struct parent parent;
    struct error unused;

    if (!headers_split(delivery->event.headers, headers, storage, &unused) ||
        !read_parent(headers_find(headers, "traceparent"), &parent) || !(parent.flags & FLAG_SAMPLED))
        return NULL;
    struct message_header state = headers_find(headers, "tracestate");
    GString *out = g_string_sized_new(USUAL_SPAN_BYTES);

    protobuf_bytes(out, SPAN_TRACE_ID, parent.trace_id, sizeof parent.trace_id);
    protobuf_bytes(out, SPAN_ID, &span->id, sizeof span->id);
    if (state.value && state.value_size <= MAX_CHARACTERS)
        put_text(out, SPAN_TRACE_STATE, state.value);
    protobuf_bytes(out, SPAN_PARENT_ID, parent.id, sizeof parent.id);
    /* The creation is timed by another clock, or by the application. */
    protobuf_fixed64(out, SPAN_START, (uint64_t)CLAMP(delivery->event.created_at_us, 1, span->end_us) * 1000);
    protobuf_fixed64(out, SPAN_END, (uint64_t)span->end_us * 1000);
    put_sending(out, span, delivery);
    return out;
}

static void put_resource(GString *out, const struct tracing_settings *tracing)
{
    size_t start = protobuf_begin(out, RESOURCE_SPANS_RESOURCE);

    for (char **pair = tracing->resource; *pair; pair += 2)
        put_attribute(out, RESOURCE_ATTRIBUTES, pair[0], pair[1]);
    protobuf_end(out, start);
}

GString *span_request(const struct tracing_settings *tracing, const GPtrArray *spans)
{
    GString *out = g_string_sized_new((gsize)spans->len * USUAL_SPAN_BYTES);
    size_t resource_spans = protobuf_begin(out, REQUEST_RESOURCE_SPANS);

    put_resource(out, tracing);
    size_t scope_spans = protobuf_begin(out, RESOURCE_SPANS_SCOPE_SPANS);
    size_t scope = protobuf_begin(out, SCOPE_SPANS_SCOPE);

    put_text(out, SCOPE_NAME, "outbox-publisher");
    put_text(out, SCOPE_VERSION, OUTBOX_VERSION);
    protobuf_end(out, scope);
    for (guint i = 0; i < spans->len; i++) {
        const GString *span = spans->pdata[i];

        protobuf_bytes(out, SCOPE_SPANS_SPANS, span->str, span->len);
    }
    protobuf_end(out, scope_spans);
    protobuf_end(out, resource_spans);
    return out;
}
