#include "relay/topic.h"

#include "encode/headers.h"

#include <string.h>

#define TOPIC_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"
#define HEADER_START "{header."

enum {
    MAX_TOPIC_LENGTH = 249
};

bool topic_is_legal(const char *topic)
{
    size_t length = strspn(topic, TOPIC_CHARACTERS);

    return length > 0 && length <= MAX_TOPIC_LENGTH && topic[length] == '\0' && strcmp(topic, ".") != 0 &&
           strcmp(topic, "..") != 0;
}

bool topic_pattern_is_legal(const char *pattern)
{
    g_autoptr(GRegex) placeholder =
        g_regex_new("\\{(event_type|outbox|schema|header\\.[^{}]+)\\}", 0, 0, NULL);
    g_autofree char *topic = g_regex_replace_literal(placeholder, pattern, -1, 0, "x", 0, NULL);

    return topic && topic_is_legal(topic);
}

bool topic_pattern_reads_headers(const char *pattern)
{
    return strstr(pattern, HEADER_START);
}

static bool append_header(GString *name, const char *header, const GArray *headers, struct error *err)
{
    struct message_header found = headers_find(headers, header);

    if (found.value_size == 0)
        return error_set(err, ERROR_FAILED, "the event lacks the header \"%s\", which its topic is named by",
                         header);
    if (strspn(found.value, TOPIC_CHARACTERS) != found.value_size)
        return error_set(
            err, ERROR_FAILED,
            "the header \"%s\" cannot be part of a topic: Kafka allows only letters, digits, dots, "
            "underscores and hyphens",
            header);
    g_string_append(name, found.value);
    return true;
}

static bool append_placeholder(GString *name, const char *at, const struct settings *settings,
                               const struct event *event, const GArray *headers, struct error *err)
{
    gsize start = name->len;

    if (g_str_has_prefix(at, HEADER_START)) {
        g_autofree char *header =
            g_strndup(at + strlen(HEADER_START), strcspn(at, "}") - strlen(HEADER_START));

        return append_header(name, header, headers, err);
    }
    if (g_str_has_prefix(at, "{outbox}"))
        g_strdelimit(g_string_append(name, settings->name)->str + start, "/", '.');
    else
        g_string_append(name,
                        g_str_has_prefix(at, "{schema}") ? settings->database.schema : event->event_type);
    return true;
}

/* An event cannot leave its route's pattern: what fills a placeholder is never read as one, and a header
 * counts only if it is made of a topic's characters alone. */
bool topic_fill(const char *pattern, const struct settings *settings, const struct event *event,
                const GArray *headers, GString *name, struct error *err)
{
    const char *rest = pattern;

    g_string_truncate(name, 0);
    for (const char *at; (at = strchr(rest, '{')); rest = strchr(at, '}') + 1) {
        g_assert(strchr(at, '}'));
        g_string_append_len(name, rest, at - rest);
        if (!append_placeholder(name, at, settings, event, headers, err)) {
            g_string_assign(name, pattern);
            return false;
        }
    }
    g_string_append(name, rest);
    return true;
}
