/* Topics' names, and the patterns that they are made from. Pure; any thread. */
#pragma once

#include "base/event.h"
#include "base/settings.h"

/* Whether Kafka allows a topic of this name. */
bool topic_is_legal(const char *topic);

/* Whether some event could get a legal name from it. */
bool topic_pattern_is_legal(const char *pattern);

bool topic_pattern_reads_headers(const char *pattern);

/* Sets `name` to the pattern, with its placeholders filled. If a header is missing or unfit, `err` says so,
 * and `name` is the pattern itself, which is no legal topic. `headers` is an array of struct message_header.
 */
MUST_CHECK bool topic_fill(const char *pattern, const struct settings *settings, const struct event *event,
                           const GArray *headers, GString *name, struct error *err);
