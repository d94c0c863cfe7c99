#include "ops/several.h"

#include "ops/members.h"

void several_add(json_t *reports, const char *outbox, json_t *result, const struct error *err)
{
    json_t *report = json_pack("{s:s}", "outbox", outbox);

    if (result) {
        json_object_update_missing(report, result);
    } else {
        g_autofree char *message = g_utf8_make_valid(err->message, -1);
        g_autofree char *hint = *err->hint ? g_utf8_make_valid(err->hint, -1) : NULL;

        json_object_set_new(report, "failure", json_pack("{s:s, s:s?}", "error", message, "hint", hint));
    }
    json_array_append_new(reports, report);
}

static int by_name(const void *one, const void *other)
{
    return strcmp(member_text(*(json_t *const *)one, "outbox"),
                  member_text(*(json_t *const *)other, "outbox"));
}

json_t *several_wrap(const json_t *reports)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    json_t *outboxes = json_array();

    for (size_t i = 0; i < json_array_size(reports); i++)
        g_ptr_array_add(sorted, json_array_get(reports, i));
    g_ptr_array_sort(sorted, by_name);
    for (guint i = 0; i < sorted->len; i++)
        json_array_append(outboxes, sorted->pdata[i]);
    return json_pack("{s:o}", "outboxes", outboxes);
}
