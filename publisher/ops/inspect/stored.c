#include "ops/inspect/stored.h"

#include "ops/members.h"
#include "store/operator/reports.h"

void stored_content_clear(stored_content *content)
{
    json_decref(content->rows);
    g_free(content->value);
    *content = (stored_content){0};
}

bool stored_content_read(stored_content *content, struct db *db, const json_t *state, int max_bytes,
                         struct error *err)
{
    const char *id = member_text(state, "id");

    content->rows = report_content(db, id, max_bytes, err);
    if (!content->rows)
        return false;
    const json_t *row = json_array_get(content->rows, 0);
    if (!row)
        return error_set(err, ERROR_FAILED, "event %s has just been deleted", id);

    gsize size = 0;
    content->value = g_strdup(member_text(row, "value"));
    if (content->value && *content->value) {
        g_base64_decode_inplace(content->value, &size);
        content->value[size] = '\0';
    }
    content->whole_size = member_int(row, "size");
    content->event = (struct event){.id = id,
                                    .event_type = member_text_or(state, "event_type", ""),
                                    .topic = member_text(row, "topic"),
                                    .key = member_text(row, "key"),
                                    .headers = member_text(row, "headers"),
                                    .value = content->value,
                                    .value_size = size,
                                    .value_is_json = member_bool(row, "is_json"),
                                    .created_at_us = member_int(row, "created_us")};
    return true;
}
