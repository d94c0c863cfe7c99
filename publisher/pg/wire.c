#include "pg/wire.h"

#include "base/clock.h"

#include <poll.h>
#include <stdatomic.h>
#include <string.h>

enum {
    SLICE_MS = 250
};

static _Atomic int64_t last_deadline_ms = INT64_MAX;

void wire_set_last_deadline(int64_t deadline_ms)
{
    last_deadline_ms = deadline_ms;
}

bool wire_lost(const struct wire *wire, struct error *err)
{
    g_auto(GStrv) lines = g_strsplit(PQerrorMessage(wire->server), "\n", -1);

    for (char **line = lines; *line; line++)
        g_strstrip(*line);
    g_autofree char *message = g_strchomp(g_strjoinv(" ", lines));
    return error_set(err, ERROR_UNAVAILABLE, "PostgreSQL: %s", message);
}

static bool await_result(const struct wire *wire, struct error *err)
{
    /* Silence is counted in slices that we were awake for, so that a frozen process blames no server. */
    int silent_ms = 0;

    while (PQisBusy(wire->server)) {
        int unsent = PQflush(wire->server);
        struct pollfd socket = {.fd = PQsocket(wire->server), .events = POLLIN | (unsent ? POLLOUT : 0)};

        if (unsent < 0)
            return wire_lost(wire, err);
        if (!PQisBusy(wire->server))
            break;
        if (poll(&socket, 1, SLICE_MS) > 0) {
            if (!PQconsumeInput(wire->server))
                return wire_lost(wire, err);
            silent_ms = 0;
            continue;
        }
        silent_ms += SLICE_MS;
        if ((wire->patience_ms && silent_ms >= wire->patience_ms) || clock_ms() >= last_deadline_ms)
            return error_set(err, ERROR_UNAVAILABLE, "PostgreSQL did not answer for %d ms", silent_ms);
    }
    return true;
}

/* Connection faults, a read-only server, a shutdown, or a server out of resources. */
static bool needs_new_connection(const char *code)
{
    return g_str_has_prefix(code, "08") || g_str_has_prefix(code, "57P") || g_str_has_prefix(code, "53") ||
           strcmp(code, "25006") == 0;
}

/* The detail, unless the error is about data, where it may quote a payload; and the function that failed. */
static char *particulars(const PGresult *result, const char *code)
{
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    const char *context = PQresultErrorField(result, PG_DIAG_CONTEXT);
    const char *function = context ? strstr(context, "PL/pgSQL function ") : NULL;
    GString *text = g_string_new(NULL);

    if (g_str_has_prefix(code, "22"))
        return g_string_free(text, FALSE);
    if (detail && !g_str_has_prefix(code, "23"))
        g_string_append_printf(text, "; detail: %s", detail);
    if (function && !strstr(function, "inline_code_block") && strcmp(code, "55000") != 0)
        g_string_append_printf(text, "; in %.*s", (int)strcspn(function, "\n"), function);
    return g_string_free(text, FALSE);
}

static void describe(const struct wire *wire, const PGresult *result, struct error *err)
{
    const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);

    if (!code) {
        wire_lost(wire, err);
        return;
    }
    g_autofree char *rest = particulars(result, code);

    error_set(err, needs_new_connection(code) ? ERROR_UNAVAILABLE : ERROR_FAILED, "PostgreSQL: %s%s",
              PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY), rest);
    g_strlcpy(err->code, code, sizeof err->code);
    if (hint)
        error_hint(err, "%s", hint);
}

PGresult *wire_finish(const struct wire *wire, const struct row_taker *taker, struct error *err)
{
    PGresult *last = NULL;
    bool failed = false;

    if (taker)
        PQsetSingleRowMode(wire->server);
    for (;;) {
        if (!await_result(wire, err)) {
            PQclear(last);
            return NULL;
        }
        PGresult *result = PQgetResult(wire->server);
        if (!result)
            break;
        ExecStatusType status = PQresultStatus(result);
        if (status == PGRES_SINGLE_TUPLE && taker)
            taker->take(result, taker->context);
        if (!failed && status == PGRES_FATAL_ERROR)
            describe(wire, result, err);
        failed |= status == PGRES_FATAL_ERROR || status == PGRES_PIPELINE_ABORTED;
        PQclear(last);
        last = result;
        if (failed && err->kind == ERROR_UNAVAILABLE)
            break;
    }
    if (!last)
        wire_lost(wire, err);
    if (failed)
        g_clear_pointer(&last, PQclear);
    return last;
}

bool wire_end_pipeline(const struct wire *wire, struct error *err)
{
    if (!await_result(wire, err))
        return false;
    PQclear(PQgetResult(wire->server));
    return PQexitPipelineMode(wire->server) || wire_lost(wire, err);
}
