/* The little of libpq that both examples need. */
#pragma once

#include <libpq-fe.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    ANSWER_SIZE = 64
};

/* Prints why, if it fails. The first value of the result, if there is one, is copied to `answer`. */
static inline bool succeeded(PGconn *connection, PGresult *result, char answer[ANSWER_SIZE])
{
    bool success = PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK;

    if (!success)
        fputs(PQerrorMessage(connection), stderr);
    else if (answer && PQntuples(result) > 0)
        snprintf(answer, ANSWER_SIZE, "%s", PQgetvalue(result, 0, 0));
    PQclear(result);
    return success;
}

static inline bool run(PGconn *connection, const char *sql)
{
    return succeeded(connection, PQexec(connection, sql), NULL);
}

/* NULL, after printing why, if it fails. */
static inline PGconn *connect_to(const char *url)
{
    PGconn *connection = PQconnectdb(url);

    if (PQstatus(connection) == CONNECTION_OK && PQsetClientEncoding(connection, "UTF8") == 0)
        return connection;
    fputs(PQerrorMessage(connection), stderr);
    PQfinish(connection);
    return NULL;
}
