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

enum {
    SHOWN_CHANGES = 100,
    SEARCH_MS = 5000,
    MARGIN_MS = 10 * 60 * 1000,
    COMPARED_BYTES = 128 * 1024 * 1024,
};

struct trace {
    struct db *db;
    const struct settings *settings;
    const char *id;
    const json_t *event; /* NULL if the table has none */
    const char *destination;
    json_t *boundaries;

    struct reader *reader; /* NULL unless the broker has answered */
    struct sought *sought;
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
    json_array_append_new(trace->boundaries, json_pack("{s:s, s:s?, s:s, s:s}", "boundary", boundary, "name",
                                                       valid_name, "answer", answer, "evidence", evidence));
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
    const struct message *message;
    const char *verdict;
};

static bool same_bytes(const char *a, size_t a_size, const char *b, size_t b_size)
{
    return a && b ? a_size == b_size && memcmp(a, b, a_size) == 0 : a == b;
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
    else if (!same_bytes(record->value, record->value_size, message->value, message->value_size))
        comparison->verdict = "but its value differs from what row and route give now";
    else
        comparison->verdict = "and the row's key and value";
    return false;
}

/* The end of a sentence about the record that was found; NULL on failure. */
static const char *compare_record(const struct trace *trace, struct error *err)
{
    g_auto(stored_content) content = {0};
    struct message message;
    struct comparison comparison = {trace->settings->database.columns.key_format, &content.event, &message,
                                    "but could not be compared with the row"};
    struct scan scan = {.topic = trace->destination,
                        .partition = trace->sought->partition,
                        .from = trace->sought->offset,
                        .until = trace->sought->offset + 1,
                        .take = compare,
                        .context = &comparison};

    if (!stored_content_read(&content, trace->db, trace->event, COMPARED_BYTES, err))
        return NULL;
    message_init(&message);
    g_autoptr(event_router) router = router_new(trace->settings);
    const struct route *route = target_at(router_route(router, &content.event), 0)->route;
    bool done = content.whole_size > COMPARED_BYTES || !format_render(route, &content.event, &message, err) ||
                reader_scan(trace->reader, &scan, err);
    message_destroy(&message);
    return done ? comparison.verdict : NULL;
}

static bool search_broker(struct trace *trace, struct error *err)
{
    g_autoptr(GPtrArray) sought = g_ptr_array_new();

    trace->reader = reader_open(trace->settings, err);
    struct search search = {.reader = trace->reader,
                            .topic = trace->destination,
                            .sought = sought,
                            .margin_ms = MARGIN_MS,
                            .deadline_ms = clock_ms() + SEARCH_MS};
    g_ptr_array_add(sought, trace->sought);
    if (trace->reader && reader_describe(trace->reader, trace->destination, &search.facts, err) &&
        search_offsets(&search, err) && search_topic(&search, err))
        return true;
    g_clear_pointer(&trace->reader, reader_close);
    return false;
}

static void trace_topic(struct trace *trace)
{
    const char *topic = trace->destination;
    const struct sought *sought = trace->sought;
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

        state(trace, "broker", topic, sought->finding == FINDING_MISSING ? "no" : "unknown", "%s%s%s", cause,
              sought->evidence, stored);
    }
}

static void trace_receiver(const struct trace *trace)
{
    const json_t *event = trace->event;

    if (member_is(event, "status", "processed") && member_bool(event, "attempted"))
        state(trace, "broker", trace->destination, "yes", "the row records a 2xx answer at %s",
              member_text_or(event, "processed_at", "an unknown time"));
    else
        state(trace, "broker", trace->destination, "unknown",
              "no 2xx answer is recorded, and an HTTP receiver cannot be read");
}

static void trace_broker(struct trace *trace)
{
    if (!trace->event) {
        state(trace, "broker", NULL, "unknown", "without the row, its topic is not known");
    } else if (!member_is_set(trace->event, "offset") && route_of_url(trace->settings, trace->destination)) {
        trace_receiver(trace);
    } else {
        trace->sought = sought_new(trace->settings, trace->event, member_text(trace->event, "created_at"),
                                   member_text(trace->event, "processed_at"));
        trace_topic(trace);
    }
}

static void trace_group(const struct trace *trace, const char *group)
{
    const struct sought *sought = trace->sought;
    struct error err = {0};
    int64_t next;

    if (!trace->reader || sought->offset < 0 || sought->finding == FINDING_MISSING)
        state(trace, "group", group, "unknown",
              "no record of the event is known, to compare its offset with");
    else if (!group_read_offset(trace->settings, group, trace->destination, sought->partition, &next, &err))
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
                          .destination = member_text_or(event, "destination", ""),
                          .boundaries = json_array()};
    trace_outbox(&trace);
    trace_broker(&trace);
    for (const char *const *group = request->groups; group && *group; group++)
        trace_group(&trace, *group);
    if (request->inbox_url)
        trace_inbox(&trace, request->inbox_url);
    reader_close(trace.reader);
    sought_free(trace.sought);
    return json_pack("{s:s, s:O, s:o, s:o}", "id", id, "event", event, "changes", changes, "boundaries",
                     trace.boundaries);
}
