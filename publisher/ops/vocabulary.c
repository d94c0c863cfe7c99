#include "ops/vocabulary.h"

#include <string.h>

enum {
    RANKS = 2
};

#define DONE "processed published sent dispatched delivered relayed completed"

/* A name of the first rank wins over one of the second. A time's name may also end as in `time_endings`. */
static const char *const names[ROLE_COUNT][RANKS] = {
    [ROLE_ID] = {"id", "eventid messageid uuid"},
    [ROLE_EVENT_TYPE] = {"eventtype messagetype eventname", "type name"},
    [ROLE_TOPIC] = {"topic topicname kafkatopic", "destination"},
    [ROLE_KEY] = {"key messagekey eventkey kafkakey",
                  "aggregateid partitionkey entityid streamid orderingkey"},
    [ROLE_PAYLOAD] = {"payload eventpayload", "content body data message value eventdata messagebody"},
    [ROLE_HEADERS] = {"headers messageheaders kafkaheaders"},
    [ROLE_CREATED_AT] = {"created create creation inserted added enqueued", "occurred occured timestamp"},
    [ROLE_DELIVER_AT] = {"deliver scheduled available notbefore"},
    [ROLE_PROCESSED_AT] = {DONE},
    [ROLE_STATUS] = {"status state statusname done " DONE
                     " isprocessed ispublished issent isdispatched isdelivered"},
    [ROLE_RETRY_COUNT] = {"retrycount retries attempts attemptcount"},
    [ROLE_ERROR_MESSAGE] = {"error errormessage lasterror"},
    [ROLE_LOCKED_BY] = {"lockedby"},
    [ROLE_LOCKED_UNTIL] = {"lockeduntil"},
};

static const char time_endings[] = "at on utc atutc onutc date time datetime timestamp";

static char *plain(const char *name)
{
    GString *word = g_string_new(NULL);

    for (const char *at = name; *at; at++)
        if (!g_ascii_ispunct(*at) && *at != ' ')
            g_string_append_c(word, g_ascii_tolower(*at));
    return g_string_free(word, FALSE);
}

static bool is_among(const char *word, const char *list, const char *endings)
{
    g_auto(GStrv) words = g_strsplit(list, " ", -1);
    g_auto(GStrv) allowed = g_strsplit(endings, " ", -1);

    for (char **known = words; *known; known++)
        if (g_str_has_prefix(word, *known) &&
            (!word[strlen(*known)] || g_strv_contains((const char *const *)allowed, word + strlen(*known))))
            return true;
    return false;
}

char **vocabulary_names(enum role role)
{
    g_autofree char *all = g_strjoin(" ", names[role][0], names[role][1], NULL);

    return g_strsplit(all, " ", -1);
}

GPtrArray *vocabulary_columns(const struct table *table, enum role role)
{
    GPtrArray *found = g_ptr_array_new();

    for (int rank = 0; rank < RANKS && names[role][rank] && !found->len; rank++)
        for (unsigned i = 0; i < table->columns->len; i++) {
            struct column *column = table->columns->pdata[i];
            g_autofree char *word = plain(column->name);

            if (column->kind & role_rules[role].kinds && (role != ROLE_ID || column->unique) &&
                is_among(word, names[role][rank], column->kind == COLUMN_TIME ? time_endings : ""))
                g_ptr_array_add(found, column);
        }
    return found;
}

bool vocabulary_status(const char *value, enum event_status *status, bool *is_interim)
{
    static const char *const words[] = {
        [EVENT_PENDING] =
            "pending new created ready queued waiting unsent unpublished unprocessed notpublished",
        [EVENT_PROCESSED] = DONE " done succeeded success complete",
        [EVENT_FAILED] = "failed error dead deadletter deadlettered",
        [EVENT_CANCELLED] = "cancelled canceled skipped discarded",
    };
    g_autofree char *word = plain(value);

    *status = EVENT_PENDING;
    *is_interim = is_among(word, "processing sending publishing inprogress inflight retry retrying", "");
    for (enum event_status which = 0; which <= EVENT_CANCELLED; which++)
        if (is_among(word, words[which], "")) {
            *status = which;
            return true;
        }
    return *is_interim;
}

const char *vocabulary_header(const char *column)
{
    static const char *const headers[][2] = {
        {"correlationid", "correlation_id"}, {"traceparent", "traceparent"}, {"tracestate", "tracestate"}};
    g_autofree char *word = plain(column);

    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        if (strcmp(word, headers[i][0]) == 0)
            return headers[i][1];
    return NULL;
}
