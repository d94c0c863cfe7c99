#include "admin/arguments.h"

enum {
    DEFAULT_LIMIT = 50,
    MAX_LIMIT = 1000,
    MAX_HOURS = 24,
};

/* Each reader returns NULL, or what the value should have been. */
typedef const char *reader(const json_t *value, void *field);

static const char *read_any_text(const json_t *value, void *field)
{
    *(const char **)field = json_string_value(value);
    return json_is_string(value) ? NULL : "a string";
}

static const char *read_text(const json_t *value, void *field)
{
    return json_string_length(value) > 0 ? read_any_text(value, field) : "a string that is not empty";
}

static const char *read_flag(const json_t *value, void *field)
{
    *(bool *)field = json_is_true(value);
    return json_is_boolean(value) ? NULL : "true or false";
}

static const char *read_count(const json_t *value, void *field)
{
    *(int64_t *)field = json_integer_value(value);
    return json_is_integer(value) && json_integer_value(value) >= 0 ? NULL : "a whole number, 0 or more";
}

static bool read_up_to(const json_t *value, int most, int *field)
{
    guint64 number;

    if (!g_ascii_string_to_unsigned(json_string_value(value), 10, 1, (guint64)most, &number, NULL))
        return false;
    *field = (int)number;
    return true;
}

static const char *read_limit(const json_t *value, void *field)
{
    return read_up_to(value, MAX_LIMIT, field) ? NULL : "a number from 1 to 1000";
}

static const char *read_hours(const json_t *value, void *field)
{
    return read_up_to(value, MAX_HOURS, field) ? NULL : "a number from 1 to 24";
}

/* An array of strings, or one string with commas. */
static const char *read_list(const json_t *value, void *field)
{
    static const char expected[] = "a list of one or more strings";
    size_t count = json_array_size(value);
    GStrv list =
        json_is_string(value) ? g_strsplit(json_string_value(value), ",", -1) : g_new0(char *, count + 1);

    *(GStrv *)field = list;
    for (size_t i = 0; i < count; i++) {
        list[i] = g_strdup(json_string_value(json_array_get(value, i)));
        if (!list[i])
            return expected;
    }
    return list[0] ? NULL : expected;
}

static const struct argument {
    const char *name;
    unsigned sets;
    reader *read;
    size_t offset;
} known[] = {
    {"ids", ARGUMENTS_FILTER, read_list, offsetof(api_arguments, filter.ids)},
    {"status", ARGUMENTS_FILTER, read_text, offsetof(api_arguments, filter.status)},
    {"event_type", ARGUMENTS_FILTER, read_text, offsetof(api_arguments, filter.event_type)},
    {"key", ARGUMENTS_FILTER, read_any_text, offsetof(api_arguments, filter.key)},
    {"destination", ARGUMENTS_FILTER | ARGUMENTS_DESTINATION, read_text,
     offsetof(api_arguments, filter.destination)},
    {"correlation_id", ARGUMENTS_FILTER, read_text, offsetof(api_arguments, filter.correlation_id)},
    {"error", ARGUMENTS_FILTER, read_text, offsetof(api_arguments, filter.error)},
    {"since", ARGUMENTS_FILTER | ARGUMENTS_PERIOD, read_text, offsetof(api_arguments, filter.since)},
    {"until", ARGUMENTS_FILTER | ARGUMENTS_PERIOD, read_text, offsetof(api_arguments, filter.until)},
    {"consumer", ARGUMENTS_CONSUMER, read_text, offsetof(api_arguments, filter.consumer)},
    {"after", ARGUMENTS_AFTER, read_text, offsetof(api_arguments, after)},
    {"limit", ARGUMENTS_LIMIT, read_limit, offsetof(api_arguments, limit)},
    {"hours", ARGUMENTS_HOURS, read_hours, offsetof(api_arguments, hours)},
    {"groups", ARGUMENTS_GROUPS, read_list, offsetof(api_arguments, groups)},
    {"reason", ARGUMENTS_CHANGE, read_text, offsetof(api_arguments, reason)},
    {"all", ARGUMENTS_SCOPE, read_flag, offsetof(api_arguments, all)},
    {"dry_run", ARGUMENTS_CHANGE, read_flag, offsetof(api_arguments, dry_run)},
    {"expect", ARGUMENTS_SCOPE, read_count, offsetof(api_arguments, expect)},
    {"request_id", ARGUMENTS_CHANGE, read_text, offsetof(api_arguments, request_id)},
    {"outbox", ARGUMENTS_OUTBOX, read_text, offsetof(api_arguments, outbox)},
};

static bool read_one(api_arguments *arguments, unsigned accepted, const char *name, const json_t *value,
                     struct error *err)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (const struct argument *argument = known; argument < known + G_N_ELEMENTS(known); argument++) {
        if (!(argument->sets & accepted))
            continue;
        if (g_str_equal(argument->name, name)) {
            const char *expected = argument->read(value, G_STRUCT_MEMBER_P(arguments, argument->offset));

            return !expected || error_set(err, ERROR_USAGE, "\"%s\" must be %s", name, expected);
        }
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", argument->name);
    }
    error_set(err, ERROR_USAGE, "unknown parameter \"%s\"", name);
    return error_hint(err, "this call takes %s", names->str);
}

static json_t *read_body(const struct http_request *request, struct error *err)
{
    json_auto_t *query = http_query(request, err);
    json_error_t fault;

    if (!query || json_object_size(query) > 0) {
        error_set(err, ERROR_USAGE, "a POST takes its parameters as JSON in the body, not in the query");
        return NULL;
    }
    if (request->body->len == 0)
        return json_object();
    json_t *body = json_loadb(request->body->str, request->body->len, JSON_REJECT_DUPLICATES, &fault);
    if (json_is_object(body))
        return body;
    error_set(err, ERROR_USAGE, "the body is no JSON object: %s", body ? "it is an array" : fault.text);
    json_decref(body);
    return NULL;
}

bool arguments_read(api_arguments *arguments, const struct http_request *request, unsigned accepted,
                    struct error *err)
{
    json_t *source = g_str_equal(request->method, "GET") ? http_query(request, err) : read_body(request, err);

    *arguments = (api_arguments){.limit = DEFAULT_LIMIT,
                                 .after = request->after,
                                 .hours = MAX_HOURS,
                                 .expect = NOT_EXPECTING,
                                 .source = source};
    for (void *at = json_object_iter(source); at; at = json_object_iter_next(source, at))
        if (!read_one(arguments, accepted, json_object_iter_key(at), json_object_iter_value(at), err))
            return false;
    return source != NULL;
}

void arguments_clear(api_arguments *arguments)
{
    json_decref(arguments->source);
    g_strfreev((GStrv)arguments->filter.ids);
    g_strfreev((GStrv)arguments->groups);
}
