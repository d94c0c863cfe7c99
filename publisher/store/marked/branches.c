#include "store/marked/branches.h"

#include "base/text.h"
#include "encode/json_text.h"

#include <string.h>

void branches_parse(struct delivery *whole, const char *json)
{
    json_auto_t *stored = json_loads(json, 0, NULL);
    bool says_something = false;
    const char *destination;
    json_t *member;

    json_object_foreach(stored, destination, member)
    {
        struct branch *branch = delivery_branch(whole, destination);

        branch->status = (enum event_status)json_integer_value(json_object_get(member, "status"));
        branch->attempts = (int)json_integer_value(json_object_get(member, "attempts"));
        branch->error = g_strdup(json_string_value(json_object_get(member, "error")));
        branch->schema_id = (int)json_integer_value(json_object_get(member, "schema_id"));
        says_something |= json_object_size(member) > 0;
    }
    if (!says_something)
        g_clear_pointer(&whole->branches, g_array_unref);
}

static void take_branch(const pg_result *row, void *events)
{
    struct branch *branch =
        delivery_branch(delivery_at(events, (guint)result_int(row, 0, 0) - 1), result_text(row, 0, 1));

    if (result_bool(row, 0, 2)) {
        branch->has_entry = true;
        return;
    }
    branch->transaction = g_strdup(result_text(row, 0, 3));
    branch->schema_id = (int)result_int(row, 0, 4);
}

bool marked_read_branches(struct source *source, const GPtrArray *events, struct error *err)
{
    g_auto(db_params) params = {0};

    marked_bind_events(&params, events);
    bind_int(&params, "noted", marked_of(source)->noted);
    return db_stream(marked_of(source)->db, "deliveries/read", &params, take_branch, (void *)events, err);
}

guint branches_count_siblings(const GPtrArray *deliveries, guint first)
{
    const struct reference *one = &delivery_at(deliveries, first)->reference;
    guint end = first + 1;

    while (end < deliveries->len && delivery_at(deliveries, end)->reference.number == one->number &&
           delivery_at(deliveries, end)->reference.identity == one->identity)
        end++;
    return end - first;
}

bool branches_are_all(struct delivery *const *siblings, guint count)
{
    return !siblings[0]->whole || siblings[0]->whole->branches->len == count;
}

static void append_text(GString *json, const char *before, const char *text)
{
    g_string_append(json, before);
    json_append_quoted(json, text, strlen(text));
}

static void append_number(GString *json, const char *name, int64_t number, bool is_known)
{
    char text[48];

    g_snprintf(text, sizeof text, is_known ? ",\"%s\":%" G_GINT64_FORMAT : ",\"%s\":null", name, number);
    g_string_append(json, text);
}

static void append_news(GString *json, const struct delivery *delivery)
{
    bool is_delivered = delivery->verdict == VERDICT_DELIVERED;
    g_autofree char *error = is_delivered ? NULL : text_cut(delivery->reason, MAX_ERROR_CHARACTERS);

    g_string_append(json, is_delivered                 ? "\"status\":1"
                          : delivery->wait.is_given_up ? "\"status\":2"
                                                       : "\"status\":0");
    if (delivery->schema_id)
        append_number(json, "schema_id", delivery->schema_id, branches_schema_of(delivery));
    if (delivery->attempts > 0)
        append_number(json, "attempts", delivery->attempts, true);
    if (error || delivery->error)
        append_text(json, ",\"error\":", error ?: delivery->error);
    if (is_delivered && delivery->partition >= 0) {
        append_number(json, "partition", delivery->partition, true);
        append_number(json, "offset", delivery->offset, true);
    }
    if (is_delivered && delivery->reference.is_dead_letter)
        append_text(json, ",\"dead_letter_topic\":", delivery->destination);
}

static void append_member(GString *json, const char *destination, struct delivery *const *siblings,
                          guint count)
{
    append_text(json, json->str[json->len - 1] == '{' ? "" : ",", destination);
    g_string_append(json, ":{");
    for (guint i = 0; i < count; i++)
        if (!siblings[i]->is_finished && strcmp(siblings[i]->bound_for, destination) == 0)
            append_news(json, siblings[i]);
    g_string_append_c(json, '}');
}

void branches_append_patch(GString *json, struct delivery *const *siblings, guint count)
{
    const GArray *branches = siblings[0]->whole ? siblings[0]->whole->branches : NULL;

    g_string_append_c(json, '{');
    if (!branches)
        append_member(json, siblings[0]->bound_for, siblings, count);
    for (guint i = 0; branches && i < branches->len; i++)
        if (branch_at(branches, i)->is_routed)
            append_member(json, branch_at(branches, i)->destination, siblings, count);
    g_string_append_c(json, '}');
}
