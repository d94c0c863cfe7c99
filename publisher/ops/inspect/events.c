#include "ops/inspect/events.h"

#include "ops/inspect/inbox.h"
#include "ops/inspect/stored.h"
#include "ops/members.h"
#include "store/operator/reports.h"
#include "store/operator/selection.h"

enum {
    SHOWN_BYTES = 256 * 1024,
    MAX_CHARACTER_BYTES = 4,
    EXPORTED_ROWS = 1000,
};

json_t *ops_list(struct db *db, const struct settings *settings, const struct filter *filter,
                 const char *after, int limit, struct error *err)
{
    struct cursor cursor = selection_start(filter);

    if (!cursor_read(&cursor, settings, after, err))
        return NULL;
    json_t *events =
        cursor.is_foreign ? json_array() : selection_list(db, settings, filter, &cursor, limit, err);

    return events ? cursor_end_page(json_pack("{s:o}", "events", events), &cursor, settings) : NULL;
}

char *ops_export(struct db *db, const struct settings *settings, const struct filter *filter, bool inbox,
                 char **cursor, struct error *err)
{
    json_auto_t *page =
        (inbox ? ops_inbox_list : ops_list)(db, settings, filter, *cursor, EXPORTED_ROWS, err);
    const json_t *rows = json_object_get(page, inbox ? "messages" : "events");

    if (!page || (inbox && !ops_inbox_require(page, err)))
        return NULL;
    GString *lines = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);

        if (settings->is_named)
            json_object_set_new(row, "outbox", json_string(settings->name));
        /* As ASCII, in which no text can steer a terminal. */
        char *line = json_dumps(row, JSON_COMPACT | JSON_ENSURE_ASCII);
        g_string_append_c(g_string_append(lines, line), '\n');
        free(line);
    }
    g_free(*cursor);
    *cursor = g_strdup(member_text(page, "next"));
    return g_string_free(lines, FALSE);
}

json_t *ops_event_state(struct db *db, const struct settings *settings, const char *id, struct error *err)
{
    static const char *const waits[] = {"held_by", "waits_for", "retry_at"};
    json_t *event = selection_event(db, settings, id, err);

    for (size_t i = 0; json_is_object(event) && i < G_N_ELEMENTS(waits); i++)
        json_object_set_new(event, waits[i],
                            json_pack("s?", member_first_text(event, "deliveries", waits[i])));
    return event;
}

static json_t *describe_payload(const stored_content *content)
{
    const struct event *event = &content->event;
    bool cut = content->whole_size > (int64_t)event->value_size;
    const char *encoding = NULL;
    json_t *payload = NULL;

    if (event->value) {
        const char *end;

        g_utf8_validate_len(event->value, event->value_size, &end);
        size_t text_size = (size_t)(end - event->value);
        if (event->value_size - text_size < (cut ? MAX_CHARACTER_BYTES : 1)) {
            encoding = event->value_is_json ? "json" : "text";
            payload = json_stringn(event->value, text_size);
        } else {
            g_autofree char *base64 = g_base64_encode((const guchar *)event->value, event->value_size);

            encoding = "base64";
            payload = json_string(base64);
        }
    }
    return json_pack("{s:s?, s:o?, s:s?, s:I, s:b}", "headers", event->headers, "payload", payload,
                     "payload_encoding", encoding, "payload_size", (json_int_t)content->whole_size,
                     "payload_cut", cut);
}

json_t *ops_event(struct db *db, const struct settings *settings, const char *id, struct error *err)
{
    json_auto_t *event = ops_event_state(db, settings, id, err);
    g_auto(stored_content) content = {0};

    if (json_is_object(event)) {
        if (!stored_content_read(&content, db, event, SHOWN_BYTES, err))
            return NULL;
        json_object_update_new(event, describe_payload(&content));
    }
    return json_incref(event);
}

json_t *ops_event_with_response(struct db *db, const struct settings *settings, const char *id,
                                struct error *err)
{
    json_auto_t *event = ops_event(db, settings, id, err);

    if (!json_is_object(event))
        return json_incref(event);
    json_auto_t *rows = report_whole_error(db, member_text(event, "id"), err);
    if (!rows)
        return NULL;
    if (json_array_size(rows) > 0)
        json_object_update(event, json_array_get(rows, 0));
    return json_incref(event);
}
