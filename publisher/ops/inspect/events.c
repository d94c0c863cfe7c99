#include "ops/inspect/events.h"

#include "ops/inspect/stored.h"
#include "store/operator/reports.h"
#include "store/operator/selection.h"

enum {
    SHOWN_BYTES = 256 * 1024,
    MAX_CHARACTER_BYTES = 4,
};

json_t *ops_list(struct db *db, const struct settings *settings, const struct filter *filter,
                 const char *after G_GNUC_UNUSED, int limit, struct error *err)
{
    json_t *events = selection_list(db, settings, filter, limit + 1, err);

    if (!events)
        return NULL;
    bool more = json_array_remove(events, (size_t)limit) == 0;
    return json_pack("{s:o, s:b}", "events", events, "more", more);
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
    json_auto_t *event = selection_event(db, settings, id, err);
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
    json_auto_t *rows = report_whole_error(db, id, err);
    if (!rows)
        return NULL;
    if (json_array_size(rows) > 0)
        json_object_update(event, json_array_get(rows, 0));
    return json_incref(event);
}
