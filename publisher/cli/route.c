#include "cli/command.h"
#include "cli/output.h"
#include "ops/check/explain.h"
#include "ops/members.h"
#include "ops/several.h"

#include <stdio.h>

static const struct output_column route_columns[] = {
    {"route", "ROUTE", CELL_NUMBER, 0},
    {"origin", "WHERE", CELL_TEXT, 0},
    {"event_type", "EVENT TYPE", CELL_TEXT, 40},
    {"reason", "RESULT", CELL_TEXT, 0},
    {NULL},
};

static const struct output_column destination_columns[] = {
    {"route", "ROUTE", CELL_NUMBER, 0},
    {"kind", "KIND", CELL_TEXT, 0},
    {"destination", "DESTINATION", CELL_TEXT, 0},
    {"format", "FORMAT", CELL_TEXT, 0},
    {"dead_letter_topic", "DEAD LETTERS", CELL_TEXT, 0},
    {NULL},
};

static void print_explanation(const json_t *explanation)
{
    const json_t *destinations = json_object_get(explanation, "destinations");

    if (member_is_set(explanation, "outbox"))
        output_line("== %s", member_text(explanation, "outbox"));
    output_table(json_object_get(explanation, "routes"), route_columns);
    output_section("It goes to:", destinations, destination_columns);
    for (size_t i = 0; i < json_array_size(destinations); i++) {
        const json_t *target = json_array_get(destinations, i);
        const char *name = member_text(target, "destination");

        if (member_is_set(target, "error"))
            output_line("It would fail for %s: %s", name, member_text(target, "error"));
        if (member_is_set(target, "dead_letter_error"))
            output_line("It could not become a dead letter of %s: %s", name,
                        member_text(target, "dead_letter_error"));
    }
}

static void show(const struct invocation *invocation, const json_t *report)
{
    const json_t *several = json_object_get(report, "outboxes");

    if (invocation->json || !several) {
        (invocation->json ? output_json : print_explanation)(report);
        return;
    }
    for (size_t i = 0; i < json_array_size(several); i++) {
        fputs(i ? "\n" : "", stdout);
        print_explanation(json_array_get(several, i));
    }
}

static bool check_text(const char *what, const char *text, struct error *err)
{
    return !text || g_utf8_validate(text, -1, NULL) || error_set(err, ERROR_USAGE, "%s is not UTF-8", what);
}

static bool read_headers(const struct invocation *invocation, json_t *headers, struct error *err)
{
    for (const char *const *pair = flag_texts(invocation, "header"); *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);

        if (g_strv_length(parts) != 2 || !*parts[0]) {
            error_set(err, ERROR_USAGE, "--header needs a name, \"=\" and a value");
            return error_hint(err, "write it as --header region=eu-west");
        }
        if (!check_text("--header", *pair, err))
            return false;
        json_object_set_new(headers, parts[0], json_string(parts[1]));
    }
    return true;
}

/* Adds the entry's explanation, if --outbox may mean it. False if the event would fail there. */
static bool explain_entry(const struct settings *entry, struct event event, json_t *explanations)
{
    const struct settings *outbox = outboxes_assume(entry);
    const char *prefix = entry->database.columns.topic_prefix;
    g_autofree char *topic = event.topic ? g_strconcat(prefix ?: "", event.topic, NULL) : NULL;

    if (!outbox)
        return true;
    event.topic = topic;
    json_auto_t *explanation = explain_route(config_of_entry(entry), outbox, &event);

    if (outbox->is_named)
        several_add(explanations, outbox->name, explanation, NULL);
    else
        json_array_append(explanations, explanation);
    outboxes_unref(outbox);
    return member_bool(explanation, "ok");
}

static bool run_all(const struct invocation *invocation, struct error *err)
{
    const GPtrArray *databases = config_databases(invocation->whole);
    struct event event = {.event_type = invocation->arguments[0], .topic = flag_text(invocation, "topic")};
    json_auto_t *headers = json_object();
    json_auto_t *explanations = json_array();
    bool can_go = true;

    if (!check_text("the event type", event.event_type, err) || !check_text("--topic", event.topic, err) ||
        !read_headers(invocation, headers, err))
        return false;
    g_autofree char *headers_text = json_dumps(headers, 0);

    event.headers = headers_text;
    for (guint i = 0; i < databases->len; i++) {
        const GPtrArray *entries = databases->pdata[i];

        for (guint j = 0; j < entries->len; j++)
            can_go &= explain_entry(entries->pdata[j], event, explanations);
    }
    if (json_array_size(explanations) == 0)
        return outboxes_none_match(invocation->settings->wanted, err);
    json_auto_t *report = invocation->settings->is_named ? several_wrap(explanations)
                                                         : json_incref(json_array_get(explanations, 0));

    show(invocation, report);
    return can_go;
}

static const struct flag flags[] = {
    {"header", FLAG_TEXT, "NAME=VALUE", .repeats = true,
     .help = "A header of the event, or the value of a header column. May be repeated."},
    {"topic", FLAG_TEXT, "TOPIC", .help = "The value of the row's own topic column."},
    {NULL},
};

const struct command command_route = {
    .name = "route",
    .summary = "Show where an event would go, and by which routes.",
    .description =
        "It reads only the configuration, and needs no server. The exit status is 1 if the event would "
        "fail, as when it lacks a header that its topic is named by.\n"
        "With database.schemas, name a schema as in --outbox tenants/acme. Otherwise SCHEMA stands "
        "for it.",
    .example = "outbox route order.paid --header region=eu-west",
    .arguments = "EVENT_TYPE",
    .min_arguments = 1,
    .max_arguments = 1,
    .flags = flags,
    .has_json = true,
    .scope = SCOPE_ALL,
    .run_all = run_all,
};
