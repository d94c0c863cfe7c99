#include "ops/inspect/trace.h"

#include "base/clock.h"
#include "encode/format.h"
#include "encode/key.h"
#include "ops/inspect/events.h"
#include "ops/inspect/inbox.h"
#include "ops/inspect/search.h"
#include "ops/inspect/stored.h"
#include "ops/members.h"
#include "relay/route.h"
#include "sink/kafka/kafka.h"
#include "store/operator/changes.h"
#include "store/operator/deliveries.h"

enum {
    SHOWN_CHANGES = 100,
    SEARCH_MS = 5000,
    MARGIN_MS = 10 * 60 * 1000,
    COMPARED_BYTES = 128 * 1024 * 1024,
};

static const struct route plain = {.format = FORMAT_PLAIN};

struct trace {
    struct db *db;
    const struct settings *settings;
    const char *id;
    const json_t *event; /* NULL if the table has none */
    json_t *boundaries;
    bool is_missing;
    struct reader *reader; /* NULL until a topic is searched */
    struct error trouble;  /* why there is none after that */

    /* Of the delivery in hand. */
    const json_t *delivery;
    const char *destination;
    const char *topic;     /* the destination, or its dead-letter topic */
    struct sought *sought; /* NULL unless the broker has answered */
};

G_GNUC_PRINTF(5, 6)
static void state(const struct trace *trace, const char *boundary, const char *name, const char *answer,
                  const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *evidence = g_utf8_make_valid(text, -1);
    g_autofree char *valid_name = name ? g_utf8_make_valid(name, -1) : NULL;
    json_array_append_new(trace->boundaries, json_pack("{s:s, s:s?, s:s, s:s, s:s?}", "boundary", boundary,
                                                       "name", valid_name, "answer", answer, "evidence",
                                                       evidence, "destination", trace->destination));
}

static void trace_outbox(const struct trace *trace)
{
    const char *table = trace->settings->database.table;

    if (trace->event)
        state(trace, "outbox", table, "yes", "its row was created at %s, and is %s",
              member_text_or(trace->event, "created_at", "an unknown time"),
              member_text(trace->event, "status"));
    else
        state(trace, "outbox", table, "unknown",
              "no row has this id: it is mistyped or cut short, was never committed, or is purged");
}

struct comparison {
    enum key_format key_format;
    const struct event *event;
    const struct message *message; /* NULL if the value cannot be made again */
    const char *verdict;
};

static bool same_bytes(const char *a, size_t a_size, const char *b, size_t b_size)
{
    return a && b ? a_size == b_size && memcmp(a, b, a_size) == 0 : a == b;
}

/* A zero byte, and then the id of its schema. */
static bool is_framed(const struct record *record)
{
    return record->value && record->value_size > sizeof(int32_t) && record->value[0] == '\0';
}

static bool compare(const struct record *record, void *context)
{
    struct comparison *comparison = context;
    const struct message *message = comparison->message;
    g_autoptr(GString) buffer = g_string_new(NULL);
    size_t key_size;
    const char *key = key_decode(comparison->key_format, comparison->event->key, buffer, &key_size);

    if (!same_bytes(record->key, record->key_size, key, key_size))
        comparison->verdict = "but its key differs from the row's";
    else if (!message)
        comparison->verdict = is_framed(record)
                                  ? "and the row's key; its value is under a schema, and was not compared"
                                  : "but its value differs: it names no schema, and the route has one";
    else if (!same_bytes(record->value, record->value_size, message->value, message->value_size))
        comparison->verdict = "but its value differs from what row and route give now";
    else
        comparison->verdict = "and the row's key and value";
    return false;
}

/* The route whose format the record has. A dead letter has the payload as it is stored. */
static const struct route *route_of_record(const struct trace *trace, const struct event *event)
{
    g_autoptr(event_router) router = router_new(trace->settings);
    const GArray *targets = router_route(router, event);

    if (member_is_set(trace->delivery, "dead_letter_topic"))
        return &plain;
    for (guint i = 0; i < targets->len; i++)
        if (strcmp(target_at(targets, i)->destination, trace->destination) == 0)
            return target_at(targets, i)->route;
    return target_at(targets, 0)->route;
}

/* The end of a sentence about the record that was found; NULL on failure. */
static const char *compare_record(const struct trace *trace, struct error *err)
{
    g_auto(stored_content) content = {0};
    struct message message;
    struct comparison comparison = {trace->settings->database.columns.key_format, &content.event, &message,
                                    "but could not be compared with the row"};
    struct scan scan = {.topic = trace->topic,
                        .partition = trace->sought->partition,
                        .from = trace->sought->offset,
                        .until = trace->sought->offset + 1,
                        .take = compare,
                        .context = &comparison};

    if (member_bool(trace->event, "erased"))
        return "and was not compared, as the row is erased";
    if (!stored_content_read(&content, trace->db, trace->event, COMPARED_BYTES, err))
        return NULL;
    message_init(&message);
    const struct route *route = route_of_record(trace, &content.event);

    /* A tombstone is sent under no schema. */
    if (!content.event.value && route_has_schema(route))
        route = &plain;
    if (route_has_schema(route))
        comparison.message = NULL;
    bool is_ready = !comparison.message || (content.whole_size <= COMPARED_BYTES &&
                                            format_render(route, &content.event, &message, err));
    bool done = !is_ready || reader_scan(trace->reader, &scan, err);
    message_destroy(&message);
    return done ? comparison.verdict : NULL;
}

/* A broker that is away is waited for only once. */
static bool search_broker(struct trace *trace, struct error *err)
{
    g_autoptr(GPtrArray) sought = g_ptr_array_new();

    if (!trace->reader && trace->trouble.kind == ERROR_NONE)
        trace->reader = reader_open(trace->settings, &trace->trouble);
    struct search search = {.reader = trace->reader,
                            .topic = trace->topic,
                            .sought = sought,
                            .margin_ms = MARGIN_MS,
                            .deadline_ms = clock_ms() + SEARCH_MS};
    g_ptr_array_add(sought, trace->sought);
    if (!trace->reader)
        *err = trace->trouble;
    else if (reader_describe(trace->reader, trace->topic, &search.facts, err) &&
             search_offsets(&search, err) && search_topic(&search, err))
        return true;
    g_clear_pointer(&trace->sought, sought_free);
    return false;
}

static void trace_topic(struct trace *trace)
{
    const char *topic = trace->topic;
    const struct sought *sought = trace->sought =
        sought_new(trace->settings, trace->event, trace->delivery, member_text(trace->event, "created_at"),
                   member_text(trace->event, "processed_at"));
    int32_t stored_partition = sought->partition;
    int64_t stored_offset = sought->offset;
    g_autofree char *stored =
        stored_offset < 0 ? g_strdup("")
                          : g_strdup_printf(" (the row says partition %d, offset %" G_GINT64_FORMAT ")",
                                            stored_partition, stored_offset);
    struct error err = {0};

    if (!search_broker(trace, &err)) {
        state(trace, "broker", topic, "unknown", "%s%s", err.message, stored);
    } else if (sought->finding == FINDING_PRESENT) {
        const char *verdict = compare_record(trace, &err);
        bool as_stored = sought->partition == stored_partition && sought->offset == stored_offset;

        state(trace, "broker", topic, "yes",
              "the record at partition %d, offset %" G_GINT64_FORMAT " has its id, %s%s%s", sought->partition,
              sought->offset, verdict ? verdict : "but was not compared: ", verdict ? "" : err.message,
              as_stored ? "" : stored);
    } else {
        const char *cause = sought->finding == FINDING_EXPIRED     ? "expired: "
                            : sought->finding == FINDING_COMPACTED ? "compacted: "
                                                                   : "";

        trace->is_missing |= sought->finding == FINDING_MISSING && delivery_was_sent(trace->delivery);
        state(trace, "broker", topic, sought->finding == FINDING_MISSING ? "no" : "unknown", "%s%s%s", cause,
              sought->evidence, stored);
    }
}

static void trace_receiver(const struct trace *trace)
{
    const json_t *event = trace->event;

    if (delivery_was_sent(trace->delivery) &&
        (member_bool(event, "attempted") || !member_is(event, "status", "processed")))
        state(trace, "broker", trace->destination, "yes", "the row records a 2xx answer%s%s",
              member_is_set(event, "processed_at") ? " at " : "", member_text_or(event, "processed_at", ""));
    else
        state(trace, "broker", trace->destination, "unknown",
              "no 2xx answer is recorded, and an HTTP receiver cannot be read");
}

static void trace_broker(struct trace *trace)
{
    const json_t *delivery = trace->delivery;
    const char *dead_letter_topic = member_text(delivery, "dead_letter_topic");

    trace->topic = dead_letter_topic ?: trace->destination;
    if (dead_letter_topic)
        state(trace, "broker", trace->destination, "no",
              "it was dead-lettered to %s, after its last attempt: %s", dead_letter_topic,
              member_text_or(delivery, "error", "the error is not kept"));
    if (strcmp(trace->destination, ROUTE_DROPPED) == 0)
        state(trace, "broker", trace->destination, "no", "a route %s it, so it goes nowhere",
              member_is(delivery, "status", "dropped") ? "dropped" : "drops");
    else if (!member_is_set(delivery, "offset") && !dead_letter_topic &&
             route_of_url(trace->settings, trace->topic))
        trace_receiver(trace);
    else
        trace_topic(trace);
}

static void trace_group(const struct trace *trace, const char *group)
{
    const struct sought *sought = trace->sought;
    struct error err = {0};
    int64_t next;

    if (!sought || sought->offset < 0 || sought->finding == FINDING_MISSING)
        state(trace, "group", group, "unknown",
              "no record of the event is known, to compare its offset with");
    else if (!group_read_offset(trace->settings, group, trace->topic, sought->partition, &next, &err))
        state(trace, "group", group, "unknown", "%s", err.message);
    else if (next < 0)
        state(trace, "group", group, "unknown", "it has no committed offset on partition %d",
              sought->partition);
    else
        state(trace, "group", group, next > sought->offset ? "yes" : "no",
              "it will next read offset %" G_GINT64_FORMAT " of partition %d%s", next, sought->partition,
              next > sought->offset ? ", so it has passed the event; only an inbox shows that it was applied"
                                    : ", so it has not passed the event");
}

static void trace_delivery(struct trace *trace, const json_t *delivery, const char *const *groups)
{
    trace->delivery = delivery;
    trace->destination = member_text(delivery, "destination");
    if (delivery)
        trace_broker(trace);
    else
        state(trace, "broker", NULL, "unknown", "without the row, its topic is not known");
    for (const char *const *group = groups; group && *group; group++)
        trace_group(trace, *group);
    g_clear_pointer(&trace->sought, sought_free);
    trace->destination = NULL;
}

static void trace_inbox(const struct trace *trace, const char *url)
{
    struct error err = {0};
    json_auto_t *found = ops_inbox_find(url, trace->id, &err);
    const json_t *messages = json_object_get(found, "messages");
    size_t i;
    json_t *message;

    if (!found)
        state(trace, "inbox", NULL, "unknown", "%s", err.message);
    else if (!member_bool(found, "installed"))
        state(trace, "inbox", NULL, "unknown", "that database has no inbox");
    else if (json_array_size(messages) == 0)
        state(trace, "inbox", NULL, "no", "inbox_messages has no mark with this id, unless it was purged");
    json_array_foreach(messages, i, message)
    {
        bool accepted = member_is(message, "status", "accepted");

        state(
            trace, "inbox", member_text(message, "consumer"), accepted ? "yes" : "no",
            "inbox_messages has %s from source \"%s\" at %s",
            accepted ? "its mark, committed with the effect," : "a conflict, other content that was refused,",
            member_text_or(message, "source", ""), member_text_or(message, "received_at", "an unknown time"));
    }
}

json_t *ops_trace(struct db *db, const struct settings *settings, const struct trace_request *request,
                  struct error *err)
{
    json_auto_t *event = ops_event_state(db, settings, request->id, err);
    g_autofree char *trimmed = filter_trim(request->id);
    const char *id = member_text_or(event, "id", trimmed);
    json_t *changes = event ? changes_read(db, id, SHOWN_CHANGES, err) : NULL;

    if (!changes)
        return NULL;
    struct trace trace = {.db = db,
                          .settings = settings,
                          .id = id,
                          .event = json_is_object(event) ? event : NULL,
                          .boundaries = json_array()};
    const json_t *deliveries = json_object_get(event, "deliveries");

    trace_outbox(&trace);
    for (size_t i = 0; i < MAX(json_array_size(deliveries), 1); i++)
        trace_delivery(&trace, json_array_get(deliveries, i), request->groups);
    if (request->inbox_url)
        trace_inbox(&trace, request->inbox_url);
    reader_close(trace.reader);
    return json_pack("{s:s, s:O, s:o, s:o, s:b}", "id", id, "event", event, "changes", changes, "boundaries",
                     trace.boundaries, "missing", trace.is_missing);
}
