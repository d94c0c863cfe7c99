#include "ops/adopt/vocabulary.h"

#include <string.h>

enum {
    RANKS = 2
};

#define DONE "processed published sent dispatched delivered relayed completed acked acknowledged"
#define NOT_DONE "pending unsent unpublished unprocessed"

/* A name of the first rank wins over one of the second. A time's name may also end as in `time_endings`. */
static const char *const names[ROLE_COUNT][RANKS] = {
    [ROLE_ID] = {"id", "eventid messageid uuid"},
    [ROLE_EVENT_TYPE] = {"eventtype messagetype eventname recordtype", "type name"},
    [ROLE_TOPIC] = {"topic topicname kafkatopic", "destination"},
    [ROLE_KEY] = {"key messagekey eventkey kafkakey recordkey",
                  "aggregateid partitionkey entityid streamid orderingkey"},
    [ROLE_PAYLOAD] = {"payload eventpayload",
                      "content body data message value eventdata messagebody kafkavalue serializedevent"},
    [ROLE_HEADERS] = {"headers messageheaders kafkaheaders"},
    [ROLE_CREATED_AT] = {"created create creation inserted added dateadded enqueued",
                         "occurred occured timestamp"},
    [ROLE_DELIVER_AT] = {"deliver scheduled available notbefore"},
    [ROLE_PROCESSED_AT] = {DONE " completion", "finished handled done"},
    [ROLE_STATUS] = {"status state statusname done " DONE
                     " isprocessed ispublished issent isdispatched isdelivered",
                     NOT_DONE " ispending"},
    [ROLE_RETRY_COUNT] = {"retrycount retries attempts attemptcount failurecount"},
    [ROLE_ERROR_MESSAGE] = {"error errormessage lasterror failurereason"},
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

static bool has_name(const struct column *column, enum role role, int rank)
{
    g_autofree char *word = plain(column->name);

    return names[role][rank] && column->kind & role_rules[role].kinds &&
           (role != ROLE_ID || (column->unique && !column->nullable)) &&
           is_among(word, names[role][rank], column->kind == COLUMN_TIME ? time_endings : "");
}

bool vocabulary_suggests(const struct column *column, enum role role)
{
    return has_name(column, role, 0) || has_name(column, role, 1);
}

GPtrArray *vocabulary_columns(const struct table *table, enum role role)
{
    GPtrArray *found = g_ptr_array_new();

    for (int rank = 0; rank < RANKS && !found->len; rank++)
        for (unsigned i = 0; i < table->columns->len; i++)
            if (has_name(table->columns->pdata[i], role, rank))
                g_ptr_array_add(found, table->columns->pdata[i]);
    return found;
}

GPtrArray *vocabulary_header_arrays(const struct table *table)
{
    static const char *const patterns[] = {"headers?(keys|names)$", "headers?values$"};
    GPtrArray *found = g_ptr_array_new();

    for (unsigned part = 0; part < G_N_ELEMENTS(patterns); part++)
        for (unsigned i = 0; found->len == part && i < table->columns->len; i++) {
            struct column *column = table->columns->pdata[i];
            g_autofree char *word = plain(column->name);

            if (column->kind == COLUMN_TEXT_ARRAY && g_regex_match_simple(patterns[part], word, 0, 0))
                g_ptr_array_add(found, column);
        }
    if (found->len < G_N_ELEMENTS(patterns))
        g_ptr_array_set_size(found, 0);
    return found;
}

bool vocabulary_status(const char *value, enum event_status *status, bool *is_interim)
{
    static const char *const words[] = {
        [EVENT_PENDING] = NOT_DONE " new created ready queued waiting notpublished",
        [EVENT_PROCESSED] = DONE " done succeeded success complete",
        [EVENT_FAILED] = "failed error dead deadletter deadlettered",
        [EVENT_CANCELLED] = "cancelled canceled skipped discarded",
    };
    g_autofree char *word = plain(value);

    *status = EVENT_PENDING;
    *is_interim =
        is_among(word, "processing sending publishing inprogress inflight retry retrying resubmitted", "");
    for (enum event_status which = 0; which <= EVENT_CANCELLED; which++)
        if (is_among(word, words[which], "")) {
            *status = which;
            return true;
        }
    return *is_interim;
}

bool vocabulary_is_ambiguous(const char *name)
{
    g_autofree char *word = plain(name);

    return is_among(word, "published dispatched", time_endings);
}

bool vocabulary_flag(const char *column, bool *means_sent)
{
    g_autofree char *name = plain(column);
    const char *word = g_str_has_prefix(name, "is") ? name + strlen("is") : name;

    *means_sent = !is_among(word, NOT_DONE, "");
    return !*means_sent || is_among(word, DONE " done", "");
}

/* "isDeleted" and "is-deleted" both become "is_deleted". */
static char *snake_case(const char *name)
{
    GString *words = g_string_new(NULL);

    for (const char *at = name; *at; at++) {
        if (at > name && g_ascii_isupper(*at) && g_ascii_islower(at[-1]))
            g_string_append_c(words, '_');
        g_string_append_c(words, g_ascii_isalnum(*at) ? g_ascii_tolower(*at) : '_');
    }
    return g_string_free(words, FALSE);
}

bool vocabulary_may_withhold(const struct column *column)
{
    static const char pattern[] =
        /* withdrawn, or not yet released */
        "(^|_)(is)?(delet|remov|cancel|discard|skip|void|abort|abandon|suppress|ignor|revok|retract|withdraw|"
        "supersed|obsolet|archiv|reject|quarantin|poison|draft|approv|confirm|paus|suspend|blocked|disabl|"
        "enabl|(in)?activ(e|ated)|(in)?valid(ated)?(_|$)|(on)?hold(_|$)|held|dead|dlq|ready|visib|dry_?run)"
        /* too late, or too early */
        "|expir|(^|_)ttl(_|$)|(^|_)valid(until|to|from)|not_?(after|before)|(^|_)(schedul|delay|embargo)"
        "|(^|_)(send|publish|process|run|execute|due|release)_?(at|on|after|date|time)(_?utc)?$"
        /* another account of what became of the row */
        "|(status|state|phase|stage)(_?(id|code))?$|(^|_)(failed|gave_?up)_?(at|on)?$"
        /* meant for one receiver among several */
        "|^(listener|handler|subscriber|consumer)_?(id|name)?$";
    g_autofree char *words = snake_case(column->name);

    return column->kind == COLUMN_BOOLEAN || g_regex_match_simple(pattern, words, 0, 0);
}

bool vocabulary_has_columns(const struct table *table, const char *list)
{
    g_auto(GStrv) wanted = g_strsplit(list, " ", -1);
    g_autoptr(GHashTable) present = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (unsigned i = 0; i < table->columns->len; i++)
        g_hash_table_add(present, plain(((struct column *)table->columns->pdata[i])->name));
    for (char **name = wanted; *name; name++)
        if (!g_hash_table_contains(present, *name))
            return false;
    return true;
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
