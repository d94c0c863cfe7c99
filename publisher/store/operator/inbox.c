#include "store/operator/inbox.h"

#include "base/embedded.h"
#include "store/operator/rows.h"
#include "store/query.h"

const char *inbox_script(void)
{
    return embedded_text("sql/inbox/install.sql");
}

bool inbox_install(struct db *db, struct error *err)
{
    g_autoptr(pg_result) result = db_query_text(db, inbox_script(), NULL, err);

    return result != NULL;
}

static json_t *read_messages(struct db *db, const struct inbox_search *search, const struct cursor *cursor,
                             int64_t limit, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_int(&params, "limit", limit);
    bind_untyped_array(&params, "ids", search->ids);
    bind_text(&params, "status", search->status);
    bind_text(&params, "event_type", search->event_type_regex);
    bind_text(&params, "correlation_id", search->correlation_id);
    bind_text(&params, "since", search->since);
    bind_text(&params, "until", search->until);
    bind_text(&params, "consumer", search->consumer);
    bind_text(&params, "after_at", cursor->is_set ? cursor->time : "infinity");
    bind_int(&params, "after_seq", cursor->seq);

    g_autoptr(pg_result) result = db_query_text(db, embedded_text("sql/inbox/list.sql"), &params, err);
    json_error_t failure;
    json_t *messages = result ? json_loads(result_text(result, 0, 0), 0, &failure) : NULL;

    if (!result)
        rows_explain(err);
    else if (!messages)
        error_set(err, ERROR_FAILED, "cannot read the inbox's messages: %s", failure.text);
    return messages;
}

json_t *inbox_read(struct db *db, const struct inbox_search *search, struct cursor *cursor, int limit,
                   struct error *err)
{
    g_autoptr(pg_result) found = db_query_text(db, embedded_text("sql/inbox/installed.sql"), NULL, err);

    if (!found)
        return NULL;

    bool installed = result_bool(found, 0, 0);
    json_t *messages = installed ? read_messages(db, search, cursor, (int64_t)limit + 1, err) : json_array();
    if (!messages)
        return NULL;

    bool more = json_array_remove(messages, (size_t)limit) == 0;
    for (size_t i = 0; i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i);

        cursor_move(cursor, json_integer_value(json_object_get(message, "seq")), 0,
                    json_string_value(json_object_get(message, "received_at")));
        json_object_del(message, "seq");
    }
    cursor->is_set = more;
    return json_pack("{s:b, s:o}", "installed", installed, "messages", messages);
}
